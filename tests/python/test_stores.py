"""The stores for LangChain and LlamaIndex, through those libraries."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest
from langchain_core.embeddings import Embeddings

import truenear as tn
from processes import output_of
from store_rows import METADATA, VECTORS
from truenear import langchain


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
@pytest.mark.parametrize(("name", "least"), [("langchain", 40), ("llama_index", 5)])
def test_a_librarys_suite_passes(name, least):
    suite = Path(__file__).with_name(f"{name}_suite.py")
    options = ("-c", os.devnull, "--noconftest", "-p", "no:cacheprovider", "--asyncio-mode=auto")
    summary = output_of(sys.executable, "-m", "pytest", "-q", *options, suite).splitlines()[-1]
    assert int(re.match(r"(\d+) passed", summary)[1]) >= least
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
