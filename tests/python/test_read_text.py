"""`tn.read` on text, as people and their programs save it."""

import bz2
import csv
import gc
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest

import truenear as tn

VECTORS = np.float32([[0.5, -1.25], [2, 0.001], [-3.5, 4]])
IDS, LABELS = ["007", "7", "é"], ["Ann Lee", None, "=b"]
CLEAN = "id,label,v0,v1\n007,Ann Lee,0.5,-1.25\n7,,2.0,0.001\né,=b,-3.5,4.0\n"
BARE = "0.5,-1.25\n2.0,0.001\n-3.5,4.0\n"
JSON_LINES = (
    '{"id": "007", "label": "Ann Lee", "vector": [0.5, -1.25]}\n'
    '{"id": "7", "vector": [2, 1e-3]}\n'
    '{"vector": [-3.5, 4.0], "id": "é", "label": "=b"}\n'
)
GLOVE = "007 0.5 -1.25\nthe 2.0 0.001\né -3.5 4.0\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="rows.csv", **keywords):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tn.read(tmp_path / name, **keywords)

    return write_and_read


def assert_rows(rows, ids=IDS, labels=LABELS, vectors=VECTORS):
    assert rows.vectors.dtype == np.float32
    assert rows.vectors.tolist() == np.float32(vectors).tolist()
    assert [None if keys is None else keys.tolist() for keys in (rows.ids, rows.labels)] == [
        ids,
        labels,
    ]


def by_line(edit, text=CLEAN):
    return "".join(edit(line) + "\n" for line in text.splitlines())


def beside(cells, text=CLEAN):
    """With one more column on the left."""
    return "".join(f"{a},{b}\n" for a, b in zip(cells, text.splitlines(), strict=True))


def in_one_cell(form):
    keys = ("007,Ann Lee", "7,", "é,=b")
    rows = (f"{key},{form.format(*row)}\n" for key, row in zip(keys, VECTORS.tolist(), strict=True))
    return "id,label,embedding\n" + "".join(rows)


SAVINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "empty lines": lambda text: "\n" + text.replace("\n", "\n  \n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "Ctrl-Z": lambda text: text + "\x1a",
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2 of UTF-16": lambda text: bz2.compress(text.encode("utf-16")),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_how_text_was_saved_does_not_matter(read, saving):
    save = SAVINGS[saving]
    assert_rows(read(save(CLEAN)))
    assert_rows(read(save(JSON_LINES), "rows.jsonl.gz"))
    for text, name in ((GLOVE, "glove.txt"), ("3 2\n" + GLOVE, "words.vec")):
        assert_rows(read(save(text), name), ["007", "the", "é"], None)


TABLES = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": by_line(lambda x: '"' + x.replace(",", '","').replace(".", ",") + '"'),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Faces, by model\nMade on,2024\n\n" + CLEAN,
    "padded title": "Faces,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n"),
    "header case": CLEAN.replace("id,label,v0,v1", "ID, Label ,V0,V1"),
    "savetxt's header": "# " + CLEAN,
    "numbered header": CLEAN.replace("v0,v1", "0,1"),
    "named values": CLEAN.replace("v0,v1", "x,y"),
    "columns in another order": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "pandas index": beside(["", 0, 1, 2]),
    "pandas index read back": beside(["Unnamed: 0", 5, 3, 9]),
    "other text": beside(["note", "a", "b;c", "d"]),
    "empty first column": by_line(lambda line: "," + line),
    "trailing delimiter": by_line(lambda line: line + ","),
    "spaces": CLEAN.replace(",", " , "),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "exponent": CLEAN.replace("0.001", "1E-03"),
    "repeated header": CLEAN.replace("é", "\ufeffid,label,v0,v1\né"),
    "no header": CLEAN.partition("\n")[2],
    "title and no header": "Faces\n" + CLEAN.partition("\n")[2],
    "list": in_one_cell('"[{}, {}]"'),
    "unquoted list": in_one_cell("[{}, {}]"),
    "NumPy's print": in_one_cell('"[ {}\n  {}]"'),
    "NumPy's scalars": in_one_cell('"[np.float32({}), np.float32({})]"'),
    "tensor": in_one_cell('"tensor([[{}, {}]], dtype=torch.float16)"'),
    "PostgreSQL array": in_one_cell('"{{{},{}}}"'),
    "bare list": in_one_cell("{} {}"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_gives_the_result_of_a_clean_one(read, form):
    assert_rows(read(TABLES[form]))


@pytest.mark.parametrize(
    "text",
    [
        JSON_LINES.replace('"id"', '"ID"').replace('"vector"', '"Embedding"'),
        JSON_LINES.replace("[", '"[').replace("]", ']"'),
        JSON_LINES.replace("[0.5, -1.25]", '["0.5", "-1.25"]'),
        JSON_LINES.replace('"7"', '7, "label": null, "box": [1, 2, 3], "tags": ["a"]'),
    ],
)
def test_forms_of_json_lines(read, text):
    assert_rows(read(text, "rows.jsonl"))


def test_json_lines_of_bare_lists_and_of_inner_objects(read):
    assert_rows(read(by_line(lambda line: f"[{line}]", BARE), "rows.jsonl"), None, None)
    text = '{"id": 4, "values": [0.5], "metadata": {"who": "a"}}'
    assert_rows(read(text, "rows.jsonl", labels_from="metadata.who"), [4], ["a"], [[0.5]])


@pytest.mark.parametrize("index", [True, False])
def test_what_pandas_writes(read, index):
    assert_rows(read(pd.DataFrame(VECTORS).to_csv(index=index)), None, None)


def test_an_index_that_says_more_than_row_numbers_gives_the_ids(read):
    assert_rows(read(pd.DataFrame(VECTORS, IDS).to_csv()), labels=None)
    assert_rows(read(pd.DataFrame(VECTORS, [4, 0, 9]).to_csv()), [4, 0, 9], None)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_what_savetxt_writes(tmp_path, delimiter):
    np.savetxt(tmp_path / "rows.txt", VECTORS, delimiter=delimiter, header="made by a test")
    assert_rows(tn.read(tmp_path / "rows.txt"), None, None)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_numbers_in_ids_and_labels_do_not_sway_the_delimiter(read, delimiter):
    ids, labels = [f"photo 2024010{day}" for day in (1, 2, 3)], ["1 2", "3 4", "5 6"]
    frame = pd.DataFrame({"id": ids, "label": labels}).join(pd.DataFrame(VECTORS))
    assert_rows(read(frame.to_csv(sep=delimiter, index=False)), ids, labels)
    bare = frame.drop(columns="label").to_csv(sep=delimiter, index=False, header=False)
    assert_rows(read(bare), ids, None)


def test_a_header_shows_the_delimiter(read):
    assert_rows(read("id,label,v0\nx;2,007,0.5\n"), ["x;2"], ["007"], [[0.5]])


def test_words_are_taken_as_they_stand(read):
    words = ["the", '"', ",", "1", ". . .", "a\N{NO-BREAK SPACE}b", "#", "'=", "nan", "of"]
    text = "".join(f"{word} {at}.5 1 \n" for at, word in enumerate(words))
    vectors = [[at + 0.5, 1] for at in range(len(words))]
    assert_rows(read(text, "glove.txt"), words, None, vectors)
    assert_rows(read(f"{len(words)} 2\n{text}", "word2vec.txt"), words, None, vectors)


def test_keys_are_integers_only_if_all_print_back_as_typed(read, tmp_path):
    head = "id,v0,v1\n" + "".join(f"{row},0.5,1\n" for row in range(300))
    assert read(head).ids.dtype == np.int64
    assert read(head, text_keys=True).ids.tolist() == list(map(str, range(300)))
    for last in ("007", "+7", "1e3", "9223372036854775808"):
        assert read(f"{head}{last},0.5,1").ids.tolist() == [*map(str, range(300)), last]
    assert next(tn.read_batches(tmp_path / "rows.csv", 2)).ids.tolist() == ["0", "1"]


@pytest.mark.parametrize(
    ("content", "keywords", "ids", "labels"),
    [
        (beside([9, 4, 6], BARE), {"ids_from": 0}, [9, 4, 6], None),
        (beside([9, 4, 9], BARE), {"labels_from": 0}, None, [9, 4, 9]),
        (by_line(lambda line: line + ",3", BARE), {"labels_from": 2}, None, [3, 3, 3]),
        (beside(["user", 9, 4, 6], "v0,v1\n" + BARE), {"ids_from": "user"}, [9, 4, 6], None),
        (beside(["score", 0.1, 0.2, 0.3]), {"vectors_from": "v0:v1"}, IDS, LABELS),
        (beside(["box", *['"[1, 2]"'] * 3]), {"vectors_from": "v0:v1"}, IDS, LABELS),
        (beside(["V1", 9, 4, 6], "V2,V3\n" + BARE), {"ids_from": "V1"}, [9, 4, 6], None),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, IDS, LABELS),
    ],
)
def test_the_error_names_the_keyword_that_settles_it(read, content, keywords, ids, labels):
    with pytest.raises(tn.Error) as raised:
        read(content)
    assert all(f"{name}={value!r}" in str(raised.value) for name, value in keywords.items())
    assert_rows(read(content, **keywords), ids, labels)


@pytest.mark.parametrize(
    ("text", "keywords", "vectors"),
    [
        ("1,0.5\n2,0.25\n", {"ids_from": "none"}, [[1, 0.5], [2, 0.25]]),
        ("1,7\n2,9\n3,8\n", {"ids_from": "none"}, [[1, 7], [2, 9], [3, 8]]),
        ("0,1\n5,3\n", {"header": False}, [[0, 1], [5, 3]]),
        ("0,1\n5,3\n", {"header": True}, [[5, 3]]),
        ("x;y\n1,234;5\n", {"decimal": ","}, [[1.234, 5]]),
        ('a,b\n"[1, 2]","[3, 4]"\n', {"vectors_from": "a"}, [[1, 2]]),
    ],
)
def test_numbers_that_can_be_read_two_ways(read, text, keywords, vectors):
    ((name, value),) = keywords.items()
    with pytest.raises(tn.InputError, match=f"{name}={value!r}"):
        read(text)
    assert_rows(read(text, **keywords), None, None, vectors)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", CLEAN + "x,,1.5\n", "line 5: expected 4 cells but found 3"),
        ("a.csv", CLEAN + "x,,1.5,2.5,3.5\n", "line 5: expected 4 cells but found 5"),
        ("a.csv", "0.5\n" + BARE, "line 1: expected 2 cells but found 1"),
        ("a.csv", CLEAN.replace("2.0", ""), "line 3: column 'v0' is empty"),
        ("a.csv", CLEAN.replace("0.5,-1.25", ","), "line 2: column 'v0' is empty"),
        ("a.csv", BARE.replace("-1.25", ""), "line 1: column '1' is empty"),
        ("a.csv", BARE.replace("0.5", "abc"), "line 1: column '0' has 'abc'"),
        ("a.csv", CLEAN.replace("4.0", "N/A"), "line 4: column 'v1' has 'N/A'"),
        ("a.csv", CLEAN.replace("4.0", "nan"), "line 4: value 1 is NaN"),
        ("a.csv", CLEAN.replace("4.0", "1e39"), "line 4: value 1 is NaN, infinite or beyond"),
        ("a.csv", CLEAN.replace("4.0", '"1,234.5"'), "line 4: column 'v1' has '1,234.5'"),
        ("a.csv", "x;y\n0,5;1,5\n1.234;2,5", "line 3: column 'x' has '1.234'"),
        ("a.csv", CLEAN.replace("é", ""), "line 4: the id's cell is empty"),
        ("a.csv", CLEAN.replace("Ann Lee", '"a\nb"') + "x", "line 6: expected 4 cells"),
        ("a.csv", in_one_cell('"[{}, {}]"')[:-5], "line 4: a quotation mark"),
        ("a.csv", in_one_cell("[{} {}]")[:-3], "line 4: the vector's bracket"),
        ("a.csv", in_one_cell("[{} {}]") + "x,,[1 2 3]", "line 5: expected 2 values but found 3"),
        ("a.csv", in_one_cell("[{} ... {}]"), 'line 2: the vector was saved with "..."'),
        ("a.csv", CLEAN.encode("utf-16")[:-1], "or later: cut short"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("a.csv", "score,embedding\n0.5,[0.1 0.2\n", "line 2: the vector's bracket"),
        ("a.jsonl", '{"score": 0.5, "vector": true}', "'vector' holds bool"),
        ("a.csv", "", "no vectors"),
        ("a.csv", "\t\n", "no vectors"),
        ("a.csv", "name,town\nAnn,Leeds\n", "no vectors"),
        ("a.jsonl", JSON_LINES[:-9], "line 3: cut short"),
        ("a.jsonl", JSON_LINES.replace("2, ", ""), "line 2: expected 2 values"),
        ("a.jsonl", JSON_LINES.replace("1e-3", "null"), "line 2: value 1 is empty"),
        ("a.jsonl", JSON_LINES.replace("1e-3", "true"), "line 2: value 1 has 'true'"),
        ("a.jsonl", JSON_LINES.replace('"id": "7", ', ""), "line 2: the id is missing"),
        ("a.jsonl", JSON_LINES + '{"id": "x"}', "line 4: expected 2 values but found 0"),
        ("a.jsonl", '{"a":' * 100_000, "line 1"),
        ("a.json", "[\n" + JSON_LINES + "]", "line 3: cut short, or not JSON"),
        ("a.tsv", BARE.replace(",", "\t").replace("0.5", "about 0.5"), "has 'about 0.5'"),
        ("a.txt", GLOVE[:-4], "line 3: expected 2 values"),
        ("a.txt", GLOVE + "x 1 2 3\n", "line 4: expected 2 values"),
        ("a.txt", "4 2\n" + GLOVE, "line 4: cut short"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_a_fault_names_the_file_and_the_line(read, name, content, words):
    with pytest.raises(tn.Error) as raised:
        read(content, name)
    assert name in str(raised.value)
    assert words in str(raised.value)


def test_a_header_alone_is_no_rows(read):
    assert read("id,label,v0,v1\n").vectors.shape == (0, 2)


def test_a_long_vector_fits_in_a_cell(read):
    vector = np.linspace(0, 1, 10_000)
    assert_rows(read(f'a,"{vector.tolist()}"'), ["a"], None, [vector])


def test_blocks_that_need_tidying_among_those_that_do_not(tmp_path, rng):
    vectors = np.float32(rng.integers(-99, 99, (300, 2)) / 8 + 1 / 16)
    labels = [
        ["plain", "two\nlines", " kept ", 'a "b"'][row % 4 * (row > 200)] for row in range(300)
    ]
    frame = pd.DataFrame(vectors).assign(label=labels)
    header, *rest = frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).splitlines()
    rest[50], rest[100] = f"{header}\n{rest[50]}", f",,\n\n{rest[100].replace(',', ' , ')}"
    (tmp_path / "rows.csv").write_text("\n".join([header, *rest, ""]), newline="")
    for step in (1, 7, 1000):
        batches = list(tn.read_batches(tmp_path / "rows.csv", step))
        assert np.array_equal(np.concatenate([batch.vectors for batch in batches]), vectors)
        assert [label for batch in batches for label in batch.labels] == labels


def test_a_reading_that_was_given_up_may_be_collected_on_any_thread(read):
    usual = gc.get_threshold()
    try:
        for threshold in range(5, 300, 2):
            gc.set_threshold(threshold, 1, 1000)
            with pytest.raises(tn.FileError, match="line 3") as raised:
                read("id,v0,v1\na,0.5,1.5\nb,nan,1.5\n" + "c,0.5,1.5\n" * 30)
            raised.value.cycle = raised
    finally:
        gc.set_threshold(*usual)


def test_a_stray_quotation_mark_swallows_no_rows(read, tmp_path):
    with pytest.raises(tn.FileError, match="line 2: a quotation mark"):
        read('label,v0,v1\n"Hello,0.5,1.5\nb,0.5,1.5\na 5" disk,0.5,1.5\n')
    labels = ['5" disk', *["two\nlines"] * 40]
    read('label,v0,v1\n5" disk,0.5,1.5\n' + '"two\nlines",0.5,1.5\n' * 40)
    batches = tn.read_batches(tmp_path / "rows.csv", 1)
    assert [label for batch in batches for label in batch.labels] == labels
