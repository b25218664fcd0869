"""A vector store for LlamaIndex, with exact search and filters, in one file."""

import asyncio
from collections.abc import Sequence
from typing import Any

from truenear._arguments import FilePath
from truenear._errors import InputError
from truenear._extras import require
from truenear._gallery import Gallery
from truenear._metadata import Where
from truenear._store import Entry, Store, among

require("llama_index.core", "llama-index", "truenear.llama_index")

from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.indices.query.embedding_utils import get_top_k_mmr_embeddings
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilter,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)
from llama_index.core.vector_stores.utils import metadata_dict_to_node, node_to_metadata_dict

__all__ = ["TruenearVectorStore"]

_OPERATORS = {
    "==": "$eq",
    "!=": "$ne",
    ">": "$gt",
    ">=": "$gte",
    "<": "$lt",
    "<=": "$lte",
    "in": "$in",
    "nin": "$nin",
    "any": "$in",
    "contains": "$contains",
    "text_match": "$contains",
}
# Maximal marginal relevance chooses among this many times the hits that are wanted.
_MMR_PREFETCH_FACTOR = 4


class TruenearVectorStore(BasePydanticVectorStore):  # type: ignore[misc]
    """Nodes, with their texts, metadata and vectors, in a gallery, which processes may share.

    Args:
        path: The gallery's file, which is made at the first add. Each change is in it when its
            call returns. By default, the gallery is in memory.
        metric: By default the file's, or else "cosine".
        settings: More keywords of `truenear.open`, such as `model`, `dtype` and `backend`.
    """

    stores_text: bool = True
    _store: Store = PrivateAttr()

    def __init__(
        self, path: FilePath | None = None, *, metric: str | None = None, **settings: Any
    ) -> None:
        super().__init__(stores_text=True)
        self._store = Store(path, metric, settings)

    @classmethod
    def class_name(cls) -> str:
        return "TruenearVectorStore"

    @property
    def client(self) -> Gallery | None:
        """The gallery behind the store; None before the first add."""
        return self._store.gallery()

    def close(self) -> None:
        """Lets go of the file."""
        self._store.close()

    def persist(self, persist_path: str, fs: Any = None) -> None:
        """A store that has a file is always saved, and one in memory has nowhere to go."""
        if self.client is not None and self.client.path is None:
            raise InputError("this store is in memory; give it a path, or use store.client.save")

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Adds all the nodes or none. One whose id exists replaces it."""
        ids = [node.node_id for node in nodes]
        vectors = [node.get_embedding() for node in nodes]
        self._store.put(ids, vectors, list(map(node_to_metadata_dict, nodes)))
        return ids

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        self._store.remove({"ref_doc_id": ref_doc_id})

    def delete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        """Erases the nodes that have one of the ids and pass the filters. One must be given."""
        self._store.remove(self._where(node_ids, filters))

    def clear(self) -> None:
        self._store.remove({"$not": among([])})

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        found = self._store.get(self._where(node_ids, filters), with_vectors=True)
        places = {key: place for place, key in enumerate(node_ids or [])}
        return list(map(_node, sorted(found, key=lambda each: places.get(each.id, 0))))

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """A distance d is given as the similarity 1 / (1 + d)."""
        if query.mode not in ("default", "mmr") or query.query_embedding is None:
            raise InputError('a query needs an embedding, and the mode "default" or "mmr"')
        is_mmr, k = query.mode == "mmr", query.similarity_top_k
        lambda_mult = kwargs.pop("mmr_threshold", query.mmr_threshold)
        factor = kwargs.pop("mmr_prefetch_factor", _MMR_PREFETCH_FACTOR)
        if kwargs:
            raise InputError(f"this store has no keyword {next(iter(kwargs))!r}; use `filters`")
        # An index over a store that keeps the texts passes an empty list, and means all nodes.
        parts = [self._where(query.node_ids or None, query.filters)]
        parts += [{"ref_doc_id": {"$in": query.doc_ids}}] if query.doc_ids else []
        depth = max(k, int(k * factor)) if is_mmr else k
        found = self._store.search(query.query_embedding, depth, {"$and": parts}, is_mmr)
        scores = [self._store.similarity(each.score) for each in found]
        if is_mmr and found:
            vectors = [each.vector or [] for each in found]
            scores, places = get_top_k_mmr_embeddings(
                query.query_embedding, vectors, similarity_top_k=k, mmr_threshold=lambda_mult
            )
            found = [found[place] for place in places]
        return VectorStoreQueryResult(list(map(_node, found)), scores, [each.id for each in found])

    # LlamaIndex's own would hold up the event loop.

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return await asyncio.to_thread(self.add, nodes, **kwargs)

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        return await asyncio.to_thread(self.query, query, **kwargs)

    def _where(self, node_ids: list[str] | None, filters: MetadataFilters | None) -> Where:
        ids = {} if node_ids is None else among(node_ids)
        return {"$and": [ids, self._all(filters) if filters is not None else {}]}

    def _all(self, filters: MetadataFilters) -> Where:
        parts = [
            self._all(each) if isinstance(each, MetadataFilters) else self._one(each)
            for each in filters.filters
        ]
        if not (parts := list(filter(None, parts))):
            return {}
        if filters.condition in (None, "and"):
            return {"$and": parts}
        return {"$or": parts} if filters.condition == "or" else {"$not": {"$or": parts}}

    def _one(self, condition: MetadataFilter) -> Where:
        key, operator, value = condition.key, condition.operator.value, condition.value
        values = value if isinstance(value, list) else [value]
        if operator == "all":
            return {"$and": [{key: {"$exists": True}}, *({key: each} for each in values)]}
        if operator == "is_empty":
            held = self.client.columns.get(key) if self.client is not None else None
            # Every string is at least the empty one.
            filled = {"string": {"$gt": ""}, "strings": {"$gte": ""}}.get(held or "")
            return {"$not": {key: filled or {"$exists": True}}}
        if operator not in _OPERATORS:
            raise InputError(
                f"the filter on {key!r} has the operator {operator}, which truenear lacks"
            )
        return {key: {_OPERATORS[operator]: values if operator in ("in", "nin", "any") else value}}


def _node(entry: Entry) -> BaseNode:
    node = metadata_dict_to_node(entry.metadata)
    node.embedding = entry.vector
    return node
