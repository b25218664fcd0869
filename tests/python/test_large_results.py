"""A result that is too large is refused, and can be taken in pages."""

import numpy as np
import pytest

import truenear as tn
from identity_oracle import gallery_of
from processes import run_script


@pytest.mark.parametrize("gigabytes", [1.5, 8])
@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        ("search_range(rows, -1)", "iter_search_range"),
        ("search(rows, 100_000)", "fewer queries"),
        ("neighbors(99_999)", "lower k"),
        pytest.param("pairs(-1)", "iter_pairs", marks=pytest.mark.slow),
    ],
)
def test_it_is_refused_under_a_cap_on_memory(call, remedy, gigabytes):
    script = f"""
        import resource
        rows = np.random.default_rng(0).random((100_000, 4), np.float32) + 1
        gallery = tn.Gallery(4, backend="cpu", threads=2)
        gallery.add(rows)
        resource.setrlimit(resource.RLIMIT_DATA, (int({gigabytes} * 2**30),) * 2)
        try:
            gallery.{call}
        except tn.OutOfMemoryError as error:
            print(error, gallery.search(rows[7], 1).ids)
    """
    message = run_script(script)
    assert remedy in message
    assert message.endswith("[7]")


@pytest.mark.parametrize("distinct", [False, True])
def test_pages_have_the_hits_of_one_call(rng, distinct):
    rows = rng.standard_normal((3000, 4))
    gallery, shares = gallery_of(rows, np.arange(3000) // 2), []
    whole = gallery.search_range(rows, -0.5, exclude_ids=[5], distinct=distinct)
    pages = list(
        gallery.iter_search_range(
            rows, -0.5, exclude_ids=[5], distinct=distinct, progress=shares.append
        )
    )
    assert len(pages) > 1
    assert np.array_equal(np.concatenate([page.ids for page in pages]), whole.ids)
    for page in pages:
        assert page[-1].scores.tolist() == whole[page.first_query + len(page) - 1].scores.tolist()
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_pages_of_few_queries_and_of_bad_ones():
    gallery = gallery_of([[1], [2]], metric="l2")
    assert list(gallery.iter_search_range([], 1)) == []
    assert [page.ids.tolist() for page in gallery.iter_search_range([1], 0)] == [[0]]
    with pytest.raises(tn.InputError, match="query 70"):
        list(gallery.iter_search_range([[1]] * 70 + [[np.nan]], 1))
