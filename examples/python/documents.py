"""Semantic search with filters, over the documentation of Python's standard library.

It needs `pip install sentence-transformers`, and downloads a small embedding model.
"""

import importlib
import inspect
import tempfile
from pathlib import Path

from sentence_transformers import SentenceTransformer

import truenear as tn

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MODULES = ("os", "shutil", "statistics", "random", "textwrap", "heapq")


def read_documents() -> dict[str, dict[str, object]]:
    """The metadata of each public function and class, by its full name."""
    documents = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            if callable(thing) and (text := inspect.getdoc(thing)):
                metadata = {"module": module.__name__, "words": len(text.split()), "text": text}
                documents[f"{module.__name__}.{name}"] = metadata
    return documents


def main(folder: Path) -> None:
    model, documents = SentenceTransformer(MODEL), read_documents()
    vectors = model.encode([each["text"] for each in documents.values()])

    with tn.open(folder / "library.tn", "a", dim=vectors.shape[1], model=MODEL) as gallery:
        gallery.upsert(vectors, list(documents), metadata=list(documents.values()))

        def ask(question: str, where: dict[str, object] | None = None) -> None:
            found = gallery.search(model.encode(question), 1, where=where)
            first_line = found.metadata[0]["text"].splitlines()[0]
            print(f"{found.ids[0]} ({found.scores[0]:.2f}): {first_line}")

        ask("remove an empty directory")
        ask("remove an empty directory", {"module": "shutil", "words": {"$gte": 20}})

        gallery.update_metadata("statistics.median", {"tags": ["reviewed"]})
        ask("the average of some numbers", {"tags": {"$contains": "reviewed"}})

        gallery.remove(where={"module": "os"})
        print("left of os:", gallery.count({"module": "os"}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
