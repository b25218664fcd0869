"""`where`, against pandas, in every call that takes it."""

import datetime as dt
import operator
import random

import numpy as np
import pandas as pd
import pytest

import truenear as tn

BIG = 2**53
START = dt.datetime(2024, 1, 1, tzinfo=dt.timezone.utc)
WORDS = [
    "",
    "a",
    "ab",
    "B",
    "é",
    "\uff5e",
    "\U0001f600",
    "$gt",
    "' OR 1=1",
    "x" * 300,
    "x" * 299 + "a",
]
VALUES = {
    "small": lambda rng: rng.randrange(5),
    "wide": lambda rng: rng.randrange(-2000, 2000),
    "number": lambda rng: rng.choice(
        [BIG, BIG + 1, float(BIG), BIG + 2.0, 2**63 - 1, 2.0**63, -(2**63), 0, -0.0, 0.5, np.inf]
    ),
    "flag": lambda rng: rng.random() < 0.5,
    "word": lambda rng: rng.choice(WORDS),
    "when": lambda rng: START + dt.timedelta(microseconds=rng.randrange(300)),
    "tags": lambda rng: rng.choice(WORDS),
    "rare": lambda rng: rng.randrange(50),
    "absent": lambda rng: 1,
    "$label": lambda rng: rng.randrange(4),
    "$id": lambda rng: rng.randrange(500),
}
SHARES = {"rare": 0.01, "absent": 0, "$label": 0, "$id": 0}
ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def random_row(rng):
    row = {name: make(rng) for name, make in VALUES.items() if rng.random() < SHARES.get(name, 0.8)}
    return row | ({"tags": rng.choices(WORDS, k=rng.randrange(4))} if "tags" in row else {})


def random_where(rng, depth=0):
    if depth < 3 and rng.random() < 0.5:
        parts = [random_where(rng, depth + 1) for _ in range(rng.randrange(4))]
        return rng.choice([{"$and": parts}, {"$or": parts}, {"$not": {"$and": parts}}])
    name = rng.choice(list(VALUES))
    names = ["$eq", "$ne", "$in", "$nin"] + ["$exists"] * (name != "$id")
    names += [*ORDERS] * (name not in ("flag", "$id", "$label"))
    names += ["$contains"] * 2 * (name in ("word", "tags"))

    def operand(used):
        if used in ("$in", "$nin"):
            return [VALUES[name](rng) for _ in range(rng.choice([0, 1, 3, 200]))]
        return rng.random() < 0.5 if used == "$exists" else VALUES[name](rng)

    return {name: {used: operand(used) for used in rng.sample(names, rng.randint(1, 2))}}


def passing(frame, where):
    """The columns hold Python's objects, whose numbers compare exactly."""
    mask = pd.Series(True, frame.index)
    for name, asked in where.items():
        if name == "$not":
            mask &= ~passing(frame, asked)
        elif name == "$and":
            for part in asked:
                mask &= passing(frame, part)
        elif name == "$or":
            mask &= ~passing(frame, {"$and": [{"$not": part} for part in asked]})
        else:
            for used, operand in asked.items():
                mask &= compared(frame[name], used, operand)
    return mask


def compared(column, used, operand):
    if used == "$exists":
        return column.notna() == operand
    if used in ("$ne", "$nin"):
        return ~compared(column, "$eq" if used == "$ne" else "$in", operand)
    is_equality = used == "$eq" or (used == "$contains" and column.name == "tags")
    test = (ORDERS | {"$contains": operator.contains, "$in": lambda x, among: x in among}).get(used)
    values = (column.explode() if column.name == "tags" else column).dropna()
    passes = [(operator.eq if is_equality else test)(value, operand) for value in values]
    return pd.Series(column.index.isin(values.index[np.array(passes, bool)]), column.index)


@pytest.mark.parametrize("seed", range(4))
def test_random_conditions_through_random_changes(seed, tmp_path):
    rng, rows = random.Random(seed), {}
    # So wide that the rows fill several segments.
    gallery = tn.create(tmp_path / "g.tn", 64, "l2") if seed % 2 else tn.Gallery(64, "l2")
    for count in (300, 3, 2000, 1, 40, 400, 2):
        ids = rng.sample(range(3000), count)
        labels = [rng.choice([None, 0, 1, 2]) for _ in ids]
        new = [random_row(rng) for _ in ids]
        gallery.upsert(np.zeros((count, 64)), ids, labels, metadata=new)
        rows |= {
            key: row | {"$label": label} for key, row, label in zip(ids, new, labels, strict=True)
        }
        for key in rng.sample(list(rows), 3):
            change = random_row(rng) | {"small": None}
            gallery.update_metadata(key, change)
            rows[key] |= change
        if count == 40 and gallery.path:
            gallery.close()
            gallery = tn.open(gallery.path, "r+")
        listed = [rows[key] | {"$id": key} for key in gallery.ids.tolist()]
        frame = pd.DataFrame(
            {name: [row.get(name) for row in listed] for name in VALUES}, dtype=object
        )
        for _ in range(25):
            where = random_where(rng)
            wanted = frame["$id"][passing(frame, where)].tolist()
            assert gallery.find(where).tolist() == wanted, where
            assert gallery.count(where) == len(wanted)
        where = {"wide": {"$gt": rng.choice([-500, 1900])}}
        gone = frame["$id"][passing(frame, where)].tolist()
        assert gallery.remove(where=where) == len(gone)
        rows = {key: rows[key] for key in rows.keys() - gone}
        assert set(gallery.ids) == rows.keys()
    gallery.close()


def test_a_full_segment_of_distinct_values():
    gallery = tn.Gallery(1, "l2")
    values = np.random.default_rng(0).permutation(140_000)
    gallery.add(np.zeros((len(values), 1)), metadata={"n": values})
    for low, high in ((0, 139_999), (1, 65_535), (65_536, 139_998), (70_000, 70_010)):
        found = gallery.find({"n": {"$gte": low, "$lte": high}})
        assert np.array_equal(found, np.flatnonzero((values >= low) & (values <= high)))


@pytest.mark.parametrize(
    "call",
    [
        lambda g, q, **f: g.search(q, 4, **f),
        lambda g, q, **f: g.search(q, 4, distinct=True, **f),
        lambda g, q, **f: g.search_range(q, 0.2, **f),
        lambda g, q, **f: next(g.iter_search_range(q, 0.2, **f)),
        lambda g, q, **f: g.identify(q, 0.3, **f),
        lambda g, q, **f: g.neighbors(2, **f),
        lambda g, q, **f: next(g.iter_neighbors(2, **f)),
        lambda g, q, **f: g.pairs(0.6, **f),
        lambda g, q, **f: next(g.iter_pairs(0.6, **f)),
        lambda g, q, **f: g.duplicates(0.6, **f),
        lambda g, q, **f: g.cluster(0.6, **f),
    ],
)
def test_every_call_takes_it_as_it_takes_ids(call, rng):
    gallery, queries = tn.Gallery(6), rng.normal(size=(3, 6))
    gallery.add(
        rng.normal(size=(90, 6)), labels=np.arange(90) % 5, metadata={"n": np.arange(90) % 3}
    )
    found = call(gallery, queries, where={"n": 1}, exclude_ids=[1]).to_arrow()
    assert len(found)
    assert found == call(gallery, queries, only_ids=range(4, 90, 3)).to_arrow()


@pytest.fixture
def gallery():
    made = tn.Gallery(1, "l2")
    row = {
        "year": 2020,
        "name": "a",
        "flag": True,
        "when": START,
        "tags": ["x"],
        "box": [1],
        "$ref": 1,
    }
    made.add([[0], [1]], labels=["ann", "bob"], metadata=[row, {}])
    return made


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"year": 1}


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("year > 3", "must be a dict"),
        ({"year": {"$like": 1}}, r"column 'year' has the unknown operator '\$like'"),
        ({"year": {"gte": 1}}, "column 'year' has the unknown operator 'gte'"),
        ({"other": {"$like": 1}}, "column 'other' has the unknown operator"),
        ({"$nor": []}, r"'\$nor' where a column"),
        ({"year": "2020"}, "column 'year' compares numbers with a string"),
        ({"year": True}, "column 'year' compares numbers with a boolean"),
        ({"year": {"$in": [1, "2"]}}, "column 'year' compares numbers with a string"),
        ({"name": {"$gt": 1}}, "column 'name' compares strings with a number"),
        ({"tags": {"$in": [1]}}, "column 'tags' compares lists of strings with a number"),
        ({"when": {"$lt": dt.datetime(2024, 1, 1)}}, "with a timestamp without a time zone"),
        ({"flag": {"$gt": False}}, "column 'flag' .* does not apply to booleans"),
        ({"year": {"$contains": "2"}}, "column 'year' .* does not apply to numbers"),
        ({"box": 1}, "column 'box' .* does not apply to objects or lists"),
        ({"year": None}, r"use \$exists"),
        ({"year": {"$lt": np.nan}}, r"use \$exists"),
        ({"year": [1, 2]}, r"use \$in"),
        ({"year": {"$in": 1}}, "needs a list"),
        ({"year": {"$exists": 1}}, "true or false"),
        ({"year": {}}, "has no operator"),
        ({"$or": {"year": 1}}, "needs a list of conditions"),
        ({"$and": [1]}, "a number in place of an object"),
        ({"$label": 1}, "are integers, but this gallery's are strings"),
        (nested(64), "limit of 64"),
        ({"$or": [{"year": 1}] * 10_000}, "limit of 10000"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_bad_conditions_name_their_fault(gallery, where, words):
    for call in (gallery.count, lambda where: gallery.search([0], where=where), gallery.remove):
        with pytest.raises(tn.InputError, match=words):
            call(where=where)
    assert len(gallery) == 2


def test_the_limits_and_odd_names_are_usable(gallery):
    assert gallery.count(nested(63)) == 2
    assert gallery.count({"year": {"$in": np.arange(100_000)}}) == 1
    assert gallery.count({"$ref": 1, "box": {"$exists": True}, "year": {"$not": {"$lt": 5}}}) == 1


def test_remove_needs_a_condition_and_narrows_the_keys(gallery):
    for empty in (
        {},
        {"$and": []},
        {"$and": [{}]},
        {"$or": [{}, {"year": 1}]},
        {"$not": {"$or": []}},
    ):
        with pytest.raises(tn.InputError, match="no condition"):
            gallery.remove(where=empty)
    assert gallery.remove(labels="bob", where={"year": 2020}) == 0
    assert gallery.remove([0, 1], where={"year": 2020}) == 1
    assert gallery.ids.tolist() == [1]


def test_provisional_rows_have_no_values(gallery):
    (new,) = gallery.annex.promote([[0.1]], "ann").ids
    assert gallery.search([0], where={"year": 2020}).ids.tolist() == [0]
    found = gallery.search([0], where={"year": {"$exists": False}, "$label": "ann"})
    assert (found.ids.tolist(), found.metadata) == ([new], [{}])
