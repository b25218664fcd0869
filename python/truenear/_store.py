"""What the stores for LangChain and LlamaIndex have in common."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from truenear import _files
from truenear._arguments import FilePath, as_path
from truenear._dtypes import metric_and_dtype
from truenear._filters import as_where
from truenear._gallery import Gallery
from truenear._metadata import Document, Where


class Entry(NamedTuple):
    id: str
    metadata: Document
    score: float = 0.0
    vector: list[float] | None = None


class Store:
    """A gallery that is made when its first rows tell its dimension. Its ids are strings."""

    def __init__(self, path: FilePath | None, metric: str | None, settings: dict[str, Any]) -> None:
        self._path = None if path is None else Path(os.fsdecode(as_path(path))).absolute()
        self._metric, self._settings = metric, settings
        self._gallery: Gallery | None = None
        self._lock = threading.Lock()
        metric_and_dtype(metric, settings.get("dtype"))
        self.gallery()

    def gallery(self, dim: int | None = None) -> Gallery | None:
        """None while there is none, which another process may change at any time."""
        with self._lock:
            if self._gallery is not None:
                return self._gallery
            if self._path is not None and (dim is not None or self._path.exists()):
                self._gallery = _files.open(
                    self._path, "a", dim=dim, metric=self._metric, **self._settings
                )
            elif dim is not None:
                self._gallery = Gallery(dim, self._metric, **self._settings)
            return self._gallery

    def put(self, ids: Sequence[str], vectors: Sequence[Any], metadata: list[Document]) -> None:
        """Of rows with one id, the last counts."""
        last = sorted({key: row for row, key in enumerate(ids)}.values())
        if last and (gallery := self.gallery(len(vectors[0]))) is not None:
            gallery.upsert(
                np.asarray(vectors)[last],
                [ids[row] for row in last],
                metadata=[metadata[row] for row in last],
            )

    def remove(self, where: Where) -> None:
        if (gallery := self.gallery()) is not None:
            gallery.remove(where=where)

    def get(self, where: Where | None, with_vectors: bool = False) -> list[Entry]:
        if (gallery := self.gallery()) is None:
            return []
        stored, ids, _, documents = gallery._native.rows(as_where(where), with_vectors, True)
        vectors = gallery._type.typed(stored).tolist() if with_vectors else [None] * len(ids)
        rows = zip(ids.tolist(), documents, vectors, strict=True)
        return [Entry(str(key), document, 0.0, vector) for key, document, vector in rows]

    def search(
        self, query: ArrayLike, k: int, where: Where | None, with_vectors: bool = False
    ) -> list[Entry]:
        if (gallery := self.gallery()) is None:
            return []
        while True:
            found = gallery.search(query, k, where=where)
            ids, documents = found.ids.tolist(), found.metadata.tolist()
            # Otherwise a hit was erased just now, and another has taken its place.
            if None not in documents:
                break
        rows = zip(map(str, ids), documents, found.scores.tolist(), strict=True)
        entries = [Entry(*row) for row in rows]
        if not with_vectors:
            return entries
        vectors = {each.id: each.vector for each in self.get(among(ids), with_vectors=True)}
        return [each._replace(vector=vectors[each.id]) for each in entries if each.id in vectors]

    def similarity(self, score: float) -> float:
        """Higher is better, whatever the metric."""
        gallery = self.gallery()
        return score if gallery is None or gallery.metric in ("cosine", "dot") else 1 / (1 + score)

    def close(self) -> None:
        if self._gallery is not None:
            self._gallery.close()


def among(ids: Sequence[Any]) -> Where:
    return {"$id": {"$in": [ids] if isinstance(ids, str) else list(ids)}}
