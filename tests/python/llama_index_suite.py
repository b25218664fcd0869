"""The store for LlamaIndex, through that library. test_stores.py runs these in `make test-all`."""

import asyncio

import numpy as np
import pytest
from llama_index.core import Document, MockEmbedding, StorageContext, VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

import truenear as tn
from store_rows import METADATA, VECTORS
from truenear import llama_index


@pytest.fixture
def llama(tmp_path):
    store = llama_index.TruenearVectorStore(tmp_path / "store.tn")
    nodes = zip(VECTORS.items(), METADATA, strict=True)
    asyncio.run(
        store.async_add([TextNode(id_=t, text=t, embedding=v, metadata=m) for (t, v), m in nodes])
    )
    yield store
    store.close()


def one(key, operator, value=None):
    return MetadataFilter(key=key, operator=operator, value=value)


@pytest.mark.parametrize("condition", ["and", "or", "not"])
def test_llama_index_filters_as_its_own_store_does(llama, condition):
    conditions = [
        *(one("year", operator, 2020) for operator in ("==", "!=", ">", ">=", "<", "<=")),
        *(one("year", operator, [2019, 2021]) for operator in ("in", "nin")),
        *(one("tags", operator, ["a", "b"]) for operator in ("any", "all")),
        *(one(key, "is_empty") for key in ("tags", "name", "year", "unknown")),
        one("tags", "contains", "a"),
        one("name", "text_match", "irs"),
    ]
    by_id = dict(zip(VECTORS, METADATA, strict=True))
    for count in (0, 1, 2):
        for first in range(len(conditions)):
            filters = MetadataFilters(filters=conditions[first::5][:count], condition=condition)
            wanted = list(filter(build_metadata_filter_fn(by_id.get, filters), by_id))
            assert llama.query(VectorStoreQuery([1, 0], 9, filters=filters)).ids == wanted, filters
            assert [node.node_id for node in llama.get_nodes(filters=filters)] == wanted


def test_llama_index_queries_and_deletes(llama):
    found = asyncio.run(llama.aquery(VectorStoreQuery([1, 0], 2, node_ids=["west", "east"])))
    assert (found.ids, found.similarities) == (["east", "west"], [1, -1])
    assert (found.nodes[0].text, found.nodes[0].metadata) == ("east", METADATA[0])
    diverse = llama.query(VectorStoreQuery([1, 0.2], 2, mode="mmr", mmr_threshold=0.5))
    assert diverse.ids == ["nearly east", "north-east"]
    with pytest.raises(tn.InputError, match="mode"):
        llama.query(VectorStoreQuery([1, 0], mode="hybrid"))
    inner = MetadataFilters(
        filters=[one("year", "==", 2019), one("year", "==", 2021)], condition="or"
    )
    llama.delete_nodes(filters=MetadataFilters(filters=[inner, one("tags", "contains", "a")]))
    (node,) = llama.get_nodes(["east", "west"])
    assert np.array_equal(node.embedding, VECTORS["west"])
    llama.clear()
    assert llama.get_nodes() == []


def test_a_llama_index_comes_back_from_its_one_file(tmp_path):
    model, path = MockEmbedding(embed_dim=4), tmp_path / "index.tn"
    documents = [Document(text=text, id_=text) for text in ("one", "two")]
    storage = StorageContext.from_defaults(vector_store=llama_index.TruenearVectorStore(path))
    VectorStoreIndex.from_documents(documents, storage, embed_model=model, transformations=[])
    index = VectorStoreIndex.from_vector_store(llama_index.TruenearVectorStore(path), model)
    index.delete_ref_doc("one")
    assert [found.text for found in index.as_retriever().retrieve("any")] == ["two"]
