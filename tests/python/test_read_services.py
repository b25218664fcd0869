"""`tn.read` on what embedding services and word2vec write."""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import truenear as tn

X = np.float32([[0.5, -1.25], [2.5, 0.125], [-3.5, 4.25]])
LISTS = X.tolist()


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(*values, indent=None):
    Path("out.json").write_text("\n".join(json.dumps(each, indent=indent) for each in values))
    return tn.read("out.json")


def response(vectors, model="net"):
    data = [{"object": "embedding", "index": at, "embedding": v} for at, v in enumerate(vectors)]
    usage = {"prompt_tokens": 8, "total_tokens": 8}
    return {"object": "list", "data": data[::-1], "model": model, "usage": usage}


def batch_line(name, vectors):
    answer = {"status_code": 200, "request_id": f"req_{name}", "body": response(vectors)}
    return {"id": f"batch_{name}", "custom_id": name, "response": answer, "error": None}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("values", "ids"),
    [
        ([LISTS], None),
        ([[{"id": at + 4, "embedding": v} for at, v in enumerate(LISTS)]], [4, 5, 6]),
        ([response(LISTS)], None),
        ([response([base64.b64encode(row).decode() for row in X])], None),
        ([response(LISTS[:2]), response(LISTS[2:])], None),
        ([[response([v]) for v in LISTS]], None),
        ([{"id": "r1", "texts": list("abc"), "embeddings": {"float": LISTS}}], None),
        ([{"embeddings": [{"values": v} for v in LISTS]}], None),
        ([{"ids": [4, 5, 6], "embeddings": LISTS}], [4, 5, 6]),
        ([batch_line(name, [v]) for name, v in zip("cab", LISTS, strict=True)], list("cab")),
        ([batch_line("a", LISTS[:2]), batch_line("b", LISTS[2:])], ["a:0", "a:1", "b"]),
    ],
)
def test_forms_of_json(values, ids, indent):
    rows = read(*values, indent=indent)
    assert rows.vectors.tolist() == LISTS
    assert (rows.ids if ids is None else rows.ids.tolist()) == ids


def test_one_list_of_numbers_is_one_vector():
    assert read(LISTS[0], indent=1).vectors.tolist() == LISTS[:1]


def test_a_response_names_its_model():
    assert read(response(LISTS)).model == "net"
    with pytest.raises(tn.InputError, match="line 2: this row's model is 'other', not 'net'"):
        read(response(LISTS), response(LISTS, "other"))


def test_a_failed_request_is_not_passed_over():
    failed = {"id": "x", "custom_id": "b", "response": None, "error": {"message": "expired"}}
    with pytest.raises(tn.FileError, match=r"line 2: the request 'b' failed \(expired\)"):
        read(batch_line("a", LISTS[:1]), failed)


def test_token_counts_are_no_vectors():
    with pytest.raises(tn.InputError, match="no column is named for the vectors"):
        read(response([]))


WORDS = ["the", "\ufeffthe", "route 66", "web 2.0", "é"]
VALUES = np.float32(np.arange(10).reshape(5, 2) / 8 + 0.0625)


def test_a_header_tells_a_word_from_its_values():
    lines = [f"{word} {a:f} {b:f}\n" for word, (a, b) in zip(WORDS, VALUES, strict=True)]
    Path("words.vec").write_text("5 2\n" + "".join(lines), encoding="utf-8")
    rows = tn.read("words.vec")
    assert (rows.ids.tolist(), rows.vectors.tolist()) == (WORDS, VALUES.tolist())
    Path("words.vec").write_text("2 2\nthe 0.125 0.25\nof 0.125 0.375 0.625\n")
    with pytest.raises(tn.FileError, match="line 3: expected 2 values but found 3"):
        tn.read("words.vec")


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("name", ["words.bin", "words.bin.gz", "words.w2v"])
def test_word2vecs_binary_format(name, end):
    words = [word.replace(" ", "_") for word in WORDS]
    pairs = zip(words, VALUES, strict=True)
    data = b"5 2\n" + b"".join(f"{word} ".encode() + row.tobytes() + end for word, row in pairs)
    pack = gzip.compress if name.endswith("gz") else bytes
    Path(name).write_bytes(pack(data))
    rows = tn.read(name)
    assert (rows.ids.tolist(), rows.vectors.tolist()) == (words, VALUES.tolist())
    for spoilt, problem in ((data[:-3], "row 4: cut short"), (data + b"x 12345678", "too long")):
        Path(name).write_bytes(pack(spoilt))
        with pytest.raises(tn.FileError, match=problem):
            tn.read(name)


def test_another_bin_file_is_a_question():
    Path("rows.bin").write_bytes(np.uint32(X.shape).tobytes() + X.tobytes())
    with pytest.raises(tn.InputError, match="format='fbin'"):
        tn.read("rows.bin")


def test_a_nan_in_one_array_names_its_row():
    with pytest.raises(tn.FileError, match="row 1: value 0 is NaN"):
        read([[0.5], [float("nan")]], indent=1)
