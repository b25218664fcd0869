"""No provisional row outlives, or disagrees with, the label that it leans on."""

import contextlib
import math

import pytest

import truenear as tn


@pytest.fixture(params=["memory", "writer", "reader", "reader after compact"])
def pair(request, tmp_path):
    """A gallery with an annex, and a call that makes a change which that gallery then sees."""
    with contextlib.ExitStack() as stack:
        writer = tn.Gallery(2) if request.param == "memory" else tn.create(tmp_path / "g.tn", 2)
        gallery = stack.enter_context(writer)
        writer.add([[1, 0], [0, 1]], labels=["ada", "bob"])
        if "reader" in request.param:
            gallery = stack.enter_context(tn.open(writer.path))
        gallery.annex.promote([[1, 0.3], [0.3, 1]], ["ada", "bob"], policy=tn.PromotionPolicy(0.9))

        def change(call):
            call(writer)
            if "compact" in request.param:
                writer.compact()
            gallery.refresh()
            return gallery.annex.labels.tolist()

        yield gallery, change


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.remove(0),
        lambda g: g.remove(labels="ada"),
        lambda g: g.relabel(0, None),
        lambda g: g.upsert([-1, 0], 0),
        lambda g: g.upsert([-1, 0], 0, "cy"),
        lambda g: (g.remove(0), g.add([-1, 0], 0, "ada")),
    ],
)
def test_it_goes_with_the_row_that_vouched_for_it(pair, call):
    gallery, change = pair
    assert change(call) == ["bob"]
    assert gallery.identify([1, 0], 0.5).labels.tolist() == [None]


def test_it_takes_a_new_name(pair):
    gallery, change = pair
    assert change(lambda g: g.relabel([0, 1], ["bob", "ada"])) == ["bob", "ada"]
    assert gallery.identify([1, 0.3], 0.99).labels.tolist() == ["bob"]


def test_it_stays_while_another_row_would_have_admitted_it(pair):
    _, change = pair
    assert change(lambda g: (g.add([1, -0.1], 10, "ada"), g.remove(0))) == ["ada", "bob"]
    assert change(lambda g: (g.add([1, -1], 11, "ada"), g.remove(10))) == ["bob"]


def test_no_id_means_two_rows(pair):
    gallery, change = pair
    change(lambda g: g.add([[-1, 0], [0, -1]], labels=["cy", "di"]))
    found = gallery.search([1, 1], 9)
    assert len(set(found.ids.tolist())) == 6
    for some_id, label in zip(gallery.ids, gallery.labels, strict=True):
        assert found.labels[found.ids == some_id].tolist() == [label]


def test_a_removed_person_is_not_written_back():
    gallery = tn.Gallery(2)
    gallery.add([[1, 0], [0, 1]], labels=["ada", "bob"])
    gallery.annex.promote([[1, 0.3], [-1, 0]], ["ada", "cy"])
    assert gallery.remove(0) == 1
    assert gallery.annex.labels.tolist() == ["cy"]
    assert gallery.remove(labels="cy") == 0
    gallery.annex.commit()
    assert gallery.labels.tolist() == ["bob"]


def test_a_rollback_brings_it_back_with_its_row():
    gallery = tn.Gallery(2)
    gallery.add([[1, 0], [0, 1]], labels=["ada", "bob"])
    gallery.annex.promote([[1, 0.3], [0.3, 1]], ["ada", "bob"])
    with contextlib.suppress(InterruptedError), gallery.transaction():
        gallery.remove(labels="ada")
        gallery.relabel(1, "rob")
        assert gallery.annex.labels.tolist() == ["rob"]
        raise InterruptedError
    assert sorted(zip(gallery.annex.ids, gallery.annex.labels, strict=True)) == [
        (2, "ada"),
        (3, "bob"),
    ]


def test_a_label_that_passed_to_someone_else_keeps_no_row(pair):
    gallery, change = pair
    gallery.annex.promote([1, 0.1], "ada")

    def enrol_another(writer):
        writer.add([-1, 0], labels="ada")
        writer.remove(0)

    assert change(enrol_another) == ["bob"]


def test_a_row_that_the_policy_would_now_give_to_another_goes():
    def at(degrees):
        return [math.cos(math.radians(degrees)), math.sin(math.radians(degrees))]

    gallery = tn.Gallery(2)
    gallery.add([at(0), at(-20), at(35)], labels=["ada", "ada", "bob"])
    gallery.annex.promote([at(12), at(-8)], "ada", policy=tn.PromotionPolicy(0.8, 0, 0.9999))
    gallery.remove(0)
    assert gallery.annex.ids.tolist() == [4]


@pytest.mark.parametrize(
    "undone",
    [
        lambda gallery: (gallery.relabel(0, "bob"), gallery.remove(0)),
        lambda gallery: gallery.relabel(gallery.add([1, 0.29], labels="ada"), "bob"),
        lambda gallery: (gallery.upsert([1, 0.1], 0), gallery.relabel(0, "di")),
        lambda gallery: gallery.add([-1, 0], labels="cy"),
    ],
)
def test_a_rollback_leaves_the_annex_as_it_was(undone):
    gallery = tn.Gallery(2)
    gallery.add([[1, 0], [0, 1]], labels=["ada", "bob"])
    gallery.annex.promote([[1, 0.3], [-1, 0.1]], ["ada", "cy"])
    with contextlib.suppress(KeyError), gallery.transaction():
        undone(gallery)
        gallery.annex.promote([-0.1, 1], "bob")
        raise KeyError
    gallery.relabel(1, "bob")
    assert gallery.annex.labels.tolist() == ["ada", "cy", "bob"]


def test_rows_that_outlast_a_rollback_keep_their_model():
    gallery = tn.Gallery(2)
    with contextlib.suppress(KeyError), gallery.transaction():
        gallery.annex.promote([1, 0], "ada", model="foo")
        raise KeyError
    with pytest.raises(tn.InputError, match="'foo', not 'bar'"):
        gallery.add([0, 1], labels="bob", model="bar")
