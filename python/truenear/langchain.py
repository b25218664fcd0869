"""A vector store for LangChain, with exact search and filters, in one file."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from truenear._arguments import FilePath
from truenear._errors import InputError
from truenear._extras import require
from truenear._gallery import Gallery
from truenear._metadata import Where
from truenear._store import Entry, Store, among

require("langchain_core", "langchain", "truenear.langchain")

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

__all__ = ["TruenearVectorStore"]


class TruenearVectorStore(VectorStore):
    """Documents, their metadata and their vectors in a gallery, which processes may share.

    `filter`, wherever a method takes it, is a `where` of `Gallery.search`.

    Args:
        embedding: Makes the vectors.
        path: The gallery's file, which is made at the first add. By default, it is in memory.
        metric: By default the file's, or else "cosine".
        text_key: The column that holds each document's text.
        settings: More keywords of `truenear.open`, such as `model`, `dtype` and `backend`.
    """

    def __init__(
        self,
        embedding: Embeddings,
        path: FilePath | None = None,
        *,
        metric: str | None = None,
        text_key: str = "page_content",
        **settings: Any,
    ) -> None:
        self._embedding, self._text_key = embedding, text_key
        self._store = Store(path, metric, settings)

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> "TruenearVectorStore":
        """A store with these texts added. The other keywords are the constructor's."""
        store = cls(embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @property
    def gallery(self) -> Gallery | None:
        """The gallery behind the store; None before the first add."""
        return self._store.gallery()

    def close(self) -> None:
        """Lets go of the file."""
        self._store.close()

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Adds all the texts or none. One whose id exists replaces it."""
        texts = list(texts)
        for name, given in (("metadatas", metadatas), ("ids", ids)):
            if given and len(given) != len(texts):
                raise InputError(f"got {len(given)} {name} for {len(texts)} texts")
        metadatas = [each or {} for each in metadatas or [{}] * len(texts)]
        if any(self._text_key in each for each in metadatas):
            raise InputError(
                f"the metadata has the key {self._text_key!r}, which holds the texts; "
                "give the store another text_key"
            )
        keys: Sequence[str | None] = ids or [None for _ in texts]
        rows = [{**each, self._text_key: text} for each, text in zip(metadatas, texts, strict=True)]
        names = [str(uuid.uuid4() if key in (None, "") else key) for key in keys]
        self._store.put(names, self._embedding.embed_documents(texts) if texts else [], rows)
        return names

    def delete(
        self, ids: list[str] | None = None, *, filter: Where | None = None, **kwargs: Any
    ) -> bool:
        """Erases the documents that have one of the ids and pass the filter. One must be given."""
        _refuse(kwargs)
        self._store.remove({"$and": [{} if ids is None else among(ids), filter or {}]})
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        ids = [ids] if isinstance(ids, str) else ids
        found = {each.id: each for each in self._store.get(among(ids))}
        return [self._document(found[key]) for key in dict.fromkeys(ids) if key in found]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return self.similarity_search_by_vector(self._embedding.embed_query(query), k, **kwargs)

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, filter: Where | None = None, **kwargs: Any
    ) -> list[Document]:
        _refuse(kwargs)
        return list(map(self._document, self._store.search(embedding, k, filter)))

    def similarity_search_with_score(
        self, query: str, k: int = 4, filter: Where | None = None, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """With the metric's own scores, so under cosine higher is better."""
        _refuse(kwargs)
        found = self._store.search(self._embedding.embed_query(query), k, filter)
        return [(self._document(each), each.score) for each in found]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda score: min(1.0, max(0.0, self._store.similarity(score)))

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        vector = self._embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(
            vector, k, fetch_k, lambda_mult, **kwargs
        )

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        filter: Where | None = None,
        **kwargs: Any,
    ) -> list[Document]:
        _refuse(kwargs)
        found = self._store.search(embedding, max(k, fetch_k), filter, with_vectors=True)
        vectors = [each.vector or [] for each in found]
        chosen = maximal_marginal_relevance(np.array(embedding), vectors, lambda_mult, k)
        return [self._document(found[place]) for place in chosen]

    def _document(self, entry: Entry) -> Document:
        metadata = dict(entry.metadata)
        if not isinstance(text := metadata.pop(self._text_key, None), str):
            raise InputError(
                f"the row {entry.id!r} has no text in the column {self._text_key!r}; "
                "give the store the text_key that the file has"
            )
        return Document(text, id=entry.id, metadata=metadata)


def _refuse(keywords: dict[str, Any]) -> None:
    """Another store's word for a filter must not be passed over, as that would show all rows."""
    if unknown := [name for name, value in keywords.items() if value is not None]:
        raise InputError(f"this store has no keyword {unknown[0]!r}; conditions go in `filter`")
