"""The stores for LangChain and LlamaIndex, through those libraries."""

import asyncio
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from langchain_core.embeddings import Embeddings
from llama_index.core import Document, MockEmbedding, StorageContext, VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

import truenear as tn
from processes import output_of
from truenear import langchain, llama_index

VECTORS = {"east": [1, 0], "nearly east": [1, 0.01], "north-east": [1, 1], "west": [-1, 0]}
METADATA = [
    {"year": 2019, "tags": ["a", "b"], "name": "first"},
    {"year": 2020, "tags": ["b"], "name": ""},
    {"year": 2021, "tags": [], "text": "its own"},
    {},
]


class Compass(Embeddings):
    def embed_query(self, text):
        return VECTORS.get(text, [1, 0.2])

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


@pytest.fixture
def chain(tmp_path):
    texts, path = list(VECTORS), tmp_path / "store.tn"
    early = langchain.TruenearVectorStore(Compass(), path)
    assert early.similarity_search("east") == []
    langchain.TruenearVectorStore.from_texts(
        texts, Compass(), METADATA, ids=texts, path=path
    ).close()
    assert list(tmp_path.iterdir()) == [path]
    yield early
    early.close()


def ids(documents):
    return [each.id for each in documents]


@pytest.mark.slow
def test_langchains_standard_tests_pass_sync_and_async():
    suite = Path(__file__).with_name("langchain_suite.py")
    options = ("-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "--asyncio-mode=auto")
    summary = output_of(sys.executable, "-m", "pytest", "-q", *options, suite).splitlines()[-1]
    assert int(re.match(r"(\d+) passed", summary)[1]) > 40
    assert "skipped" not in summary


def test_langchain_filters_scores_and_diversifies(chain):
    later = {"year": {"$gte": 2020}}
    found = chain.as_retriever(search_kwargs={"filter": later}).invoke("east")
    assert [each.metadata for each in found] == METADATA[1:3]
    assert asyncio.run(chain.asimilarity_search("east", filter=later)) == found
    scores = [score for _, score in chain.similarity_search_with_relevance_scores("east")]
    assert scores == pytest.approx([1, 1, 0.5**0.5, 0], abs=1e-4)
    assert len(chain.search("east", "similarity_score_threshold", score_threshold=0.9)) == 2
    diverse = asyncio.run(chain.amax_marginal_relevance_search("other", 2, 3))
    assert ids(diverse) == ["nearly east", "north-east"]
    assert ids(chain.max_marginal_relevance_search("other", 2, filter={"year": 2019})) == ["east"]


def test_langchain_loses_and_leaks_nothing_by_mistake(chain):
    with pytest.raises(tn.InputError, match="no keyword 'where'"):
        chain.similarity_search("east", where={"year": 2019})
    with pytest.raises(tn.InputError, match="no condition"):
        chain.delete()
    with pytest.raises(tn.InputError, match="another text_key"):
        chain.add_texts(["west"], [{"page_content": "x"}])
    chain.delete([])
    chain.add_texts(["a", "b", "c"], ids=["w", "", ""])
    chain.delete("we")
    assert len(chain.gallery) == 7
    chain.delete(filter={"tags": {"$contains": "b"}})
    assert ids(chain.get_by_ids(["west", "east", "north-east"])) == ["west", "north-east"]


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
