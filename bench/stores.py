"""The embedded stores that keep metadata beside their vectors, for the `metadata` suite.

Each gets the rows and their columns, and gives a search for the rows of one tenant that are public
and from a year on. The search returns their ids and texts.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.data import Vectors
from bench.errors import require

Columns = dict[str, list[Any]]
Search = Callable[[Vectors, int, str, int], tuple[list[int], list[str]]]


def sqlite_vec(folder: Path, rows: Vectors, columns: Columns) -> Search:
    """The tenant is its partition key, which makes this filter fastest."""
    # Python's own sqlite3 is often built without extensions.
    database = require("apsw").Connection(str(folder / "vectors.sqlite"))
    database.enable_load_extension(True)
    database.load_extension(require("sqlite_vec").loadable_path())
    database.execute("pragma mmap_size = 17179869184").fetchall()
    database.execute(
        f"create virtual table rows using vec0(vector float[{rows.shape[1]}], tenant text "
        "partition key, year integer, public boolean, price float, serial integer, +text text)"
    )
    with database:
        database.executemany(
            f"insert into rows(rowid, vector, {', '.join(columns)}) values ({', '.join('?' * 8)})",
            zip(range(len(rows)), map(bytes, rows), *columns.values(), strict=True),
        )

    def search(query: Vectors, k: int, tenant: str, year: int) -> tuple[list[int], list[str]]:
        found = database.execute(
            "select rowid, text from rows where vector match ? and k = ? and tenant = ? "
            "and year >= ? and public = 1 order by distance",
            (bytes(query), k, tenant, year),
        ).fetchall()
        return [key for key, _ in found], [text for _, text in found]

    return search


def lancedb(folder: Path, rows: Vectors, columns: Columns) -> Search:
    """With an index on each filtered column, and none on the vectors, so that it is exact."""
    vectors = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    data = pa.table({"id": range(len(rows)), "vector": vectors, **columns})
    table = require("lancedb").connect(folder / "lance").create_table("rows", data)
    for name in ("tenant", "year", "public"):
        table.create_index(name, config=require("lancedb.index").Bitmap())

    def search(query: Vectors, k: int, tenant: str, year: int) -> tuple[list[int], list[str]]:
        where = f"tenant = '{tenant}' AND year >= {year} AND public = true"
        asked = table.search(query).distance_type("dot").where(where, prefilter=True)
        found = asked.select(["id", "text", "_distance"]).limit(k).to_arrow()
        return found["id"].to_pylist(), found["text"].to_pylist()

    return search


def chroma(folder: Path, rows: Vectors, columns: Columns) -> Search:
    """With its default index, which is approximate."""
    library = require("chromadb")
    client = library.PersistentClient(
        folder / "chroma", library.Settings(anonymized_telemetry=False)
    )
    collection = client.create_collection("rows", embedding_function=None)
    others = pa.table(columns).drop_columns("text").to_pylist()
    for first in range(0, len(rows), step := client.get_max_batch_size()):
        span = slice(first, first + step)
        ids = list(map(str, range(len(rows))[span]))
        collection.add(ids, rows[span], others[span], columns["text"][span])

    def search(query: Vectors, k: int, tenant: str, year: int) -> tuple[list[int], list[str]]:
        where = {"$and": [{"tenant": tenant}, {"year": {"$gte": year}}, {"public": True}]}
        found = collection.query([query], n_results=k, where=where, include=["documents"])
        return list(map(int, found["ids"][0])), found["documents"][0]

    return search
