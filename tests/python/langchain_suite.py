"""LangChain's own tests of a vector store. test_stores.py runs them, with their own plug-ins."""

import pytest
from langchain_tests.integration_tests import VectorStoreIntegrationTests

from truenear.langchain import TruenearVectorStore


class TestStore(VectorStoreIntegrationTests):
    @pytest.fixture(params=["memory", "file"])
    def vectorstore(self, request, tmp_path):
        path = tmp_path / "store.tn" if request.param == "file" else None
        store = TruenearVectorStore(self.get_embeddings(), path)
        yield store
        store.close()
