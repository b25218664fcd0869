"""The calibrated rate holds, whatever is then done by the guide."""

import copy
import pickle

import numpy as np
import pytest

import truenear as tn
from identity_oracle import gallery_of, subjects


class Crowd:
    """People whose embeddings share a mean direction, as real ones do."""

    def __init__(self, rng, count, dim=64):
        self._rng, self.looks = rng, rng.standard_normal((count, dim)) + 0.4

    def photos(self, people, noise=0.6):
        return self.looks[people] + noise * self._rng.standard_normal(self.looks[people].shape)


@pytest.fixture
def crowd(rng):
    return Crowd(rng, 5200)


@pytest.fixture
def gallery(crowd):
    labels = np.arange(200).repeat(4)
    gallery = gallery_of(crowd.photos(labels), labels)
    gallery.threshold = gallery.calibrate(0.01).threshold
    return gallery


STRANGERS = np.arange(200, 5200)


def test_under_promotions(crowd, gallery):
    strangers = crowd.photos(STRANGERS)
    before = gallery.identify(strangers).known.mean()
    policy = tn.PromotionPolicy(gallery.threshold + 0.1)
    for _ in range(16):
        faces = crowd.photos(np.arange(200))
        gallery.annex.promote(faces, gallery.identify(faces).labels, policy=policy)
    assert len(gallery.annex) > 2000
    for each in (gallery, copy.copy(gallery), pickle.loads(pickle.dumps(gallery))):
        assert each.identify(strangers).known.mean() <= before + 0.001
    gallery.annex.commit()
    assert gallery.identify(strangers).known.mean() > 2 * before, "the test has no teeth"


@pytest.mark.parametrize("one_to_one", [False, True])
def test_a_provisional_row_counts_only_at_its_policys_threshold(backend, one_to_one):
    gallery = gallery_of([[0], [20]], ["a", "b"], "l2", backend)
    gallery.annex.promote([2], "a", policy=tn.PromotionPolicy(2))
    gallery.annex.promote([18], "b")
    for query, label, row in ((4, "a", 2), (4.5, "a", 0), (6, None, 0), (14, "b", 3)):
        found = gallery.identify([[query], [-99]], 5, one_to_one=one_to_one)
        assert (found.labels[0], found.ids[0]) == (label, row)


@pytest.mark.parametrize("metric_name", ["cosine", "dot", "l2", "l2sq"])
def test_for_tracks(crowd, metric_name):
    labels = np.arange(200).repeat(4)
    gallery = gallery_of(crowd.photos(labels), labels, metric_name)
    gallery.threshold = gallery.calibrate(0.05).threshold
    people = STRANGERS[:1000].repeat(10)
    faces = crowd.photos(people)
    single = gallery.identify(faces).known.mean()
    assert gallery.identify(faces, tracks=people).known.mean() <= single
    known = np.arange(200).repeat(10)
    assert gallery.identify(crowd.photos(known), tracks=known).known.mean() > 0.8


@pytest.mark.parametrize("extra_rows", [1, 4])
def test_with_one_person_under_two_names(backend, rng, extra_rows):
    crowd, people = Crowd(rng, 300, 128), np.arange(300).repeat(4)
    gallery = gallery_of(crowd.photos(people), [f"p{each}" for each in people], backend=backend)
    before = gallery.calibrate()
    gallery.add(crowd.photos([5] * extra_rows), labels="P5")
    after = gallery.calibrate()
    assert (before.same_person, list(map(sorted, after.same_person))) == ([], [["P5", "p5"]])
    assert after.threshold == pytest.approx(before.threshold, abs=0.02)
    assert after.miss_rate == before.miss_rate == 0


def test_a_rate_that_the_data_cannot_support_is_an_error(rng):
    gallery = gallery_of(*subjects(rng, 10, 4))
    with pytest.raises(tn.InputError, match=r"40 labelled rows .* strictest .* is 0\.075$"):
        gallery.calibrate(0.001)
    assert gallery.calibrate(0.075).target_rate == gallery.calibrate().target_rate == 0.075
    assert gallery_of(*subjects(rng, 1000, 4)).calibrate().target_rate == 0.001
    with pytest.raises(tn.InputError, match="too few"):
        gallery_of([[1], [2]], ["a", "b"], "l2").calibrate()


def test_held_out_strangers(backend, crowd):
    labels = np.arange(10).repeat(4)
    gallery = gallery_of(crowd.photos(labels), labels, backend=backend)
    held_out = crowd.photos(STRANGERS[:1000])
    found = gallery.calibrate(0.02, strangers=held_out)
    assert found.stranger_scores.tolist() == gallery.search(held_out, 1).scores[:, 0].tolist()
    assert gallery.identify(held_out, found.threshold).known.mean() == found.false_accept_rate
    others = crowd.photos(STRANGERS[1000:])
    assert 0.01 < gallery.identify(others, found.threshold).known.mean() < 0.03
    assert gallery.calibrate(strangers=held_out).target_rate == 0.003
    with pytest.raises(tn.InputError, match="1000 strangers"):
        gallery.calibrate(0.001, strangers=held_out)


def test_held_out_strangers_serve_a_gallery_of_one_person(crowd):
    gallery = gallery_of(crowd.photos([0, 0, 0]), "me")
    found = gallery.calibrate(strangers=crowd.photos(STRANGERS[:100]))
    assert (found.miss_rate, found.curve().miss_rates[0]) == (0, 0)
    assert np.isnan(found.other_scores).all()


def test_the_threshold_is_kept_in_the_file(tmp_path):
    path = tmp_path / "g.tn"
    with tn.create(path, 1, "l2") as writer, tn.open(path) as reader:
        writer.add([0], labels="a")
        with pytest.raises(tn.InputError, match="keeps none"):
            writer.identify([1])
        with pytest.raises(tn.InputError, match="threshold"):
            writer.threshold = -1
        writer.threshold = 1.5
        with pytest.raises(ZeroDivisionError), writer.transaction():  # noqa: PT012
            writer.threshold = 7
            writer.threshold = 1 / 0
        writer.compact()
        writer.save(tmp_path / "copy.tn")
        reader.refresh()
        for each in (writer, reader, tn.open(tmp_path / "copy.tn"), copy.copy(reader)):
            assert each.threshold == 1.5
            assert each.identify([[1], [2]]).labels.tolist() == ["a", None]
        with pytest.raises(tn.FileError, match="reading only"):
            reader.threshold = 2
        writer.threshold = None
        reader.refresh()
        assert reader.threshold is None


def test_one_to_one_does_little_more_work_where_nothing_clashes(rng):
    rows = rng.standard_normal((2000, 32))
    gallery = gallery_of(rows, np.arange(2000), backend="cpu")
    plain, paired = (gallery.identify(rows, 0.2, one_to_one=each) for each in (False, True))
    assert paired.labels.tolist() == plain.labels.tolist() == list(range(2000))
    assert paired.stats.rows_scanned <= 2 * plain.stats.rows_scanned


def test_many_frames_of_few_people_count_as_few(crowd, gallery):
    labels = np.arange(10).repeat(300)
    filmed = gallery_of(crowd.photos(labels, 0.1), labels)
    assert filmed.calibrate().target_rate > 0.04
    with pytest.raises(tn.InputError, match="rows are so alike that they count as"):
        filmed.calibrate(0.01)
    with pytest.raises(tn.InputError, match="strangers are so alike that they count as 10,"):
        gallery.calibrate(0.01, strangers=crowd.photos(labels + 200, 0.1))


def test_poor_photos_that_all_look_alike_are_not_one_person(rng):
    crowd = Crowd(rng, 6000, 128)
    crowd.looks[::30] += 2 * rng.standard_normal(128)
    labels = np.arange(1000).repeat(4)
    gallery = gallery_of(crowd.photos(labels), labels)
    found = gallery.calibrate(0.005)
    assert found.same_person == []
    assert (
        gallery.identify(crowd.photos(np.arange(1000, 6000)), found.threshold).known.mean() < 0.015
    )
