"""Libraries that are built on FAISS, run on truenear's module and on FAISS itself."""

import importlib.util
import textwrap

import pytest

from processes import environment, run_script

pytestmark = pytest.mark.slow

# A text is a number, and its embedding is the point at that many tenths of a radian.
PRELUDE = """
def embed(text):
    return [float(np.cos(int(text) / 10)), float(np.sin(int(text) / 10))]
"""
INSTALL = "import truenear.faiss; truenear.faiss.install()"
EPILOGUE = "import sys; print(any(name.endswith('._swigfaiss') for name in sys.modules))"


@pytest.fixture(params=["truenear", "faiss"])
def lines_of(request, tmp_path):
    def run(package, script):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")
        first = INSTALL if request.param == "truenear" else ""
        source = "\n".join([first, PRELUDE, textwrap.dedent(script), EPILOGUE])
        offline = environment(HF_HUB_OFFLINE=1, HF_HOME=tmp_path, LANGSMITH_TRACING="false")
        *lines, used_faiss = run_script(source, cwd=tmp_path, env=offline).splitlines()
        assert used_faiss == str(request.param == "faiss")
        return lines

    return run


@pytest.mark.parametrize("strategy", ["EUCLIDEAN_DISTANCE", "MAX_INNER_PRODUCT"])
def test_langchain(lines_of, strategy):
    script = f"""
        from langchain_community.vectorstores import FAISS
        from langchain_community.vectorstores.faiss import dependable_faiss_import
        from langchain_core.embeddings import Embeddings

        class Angles(Embeddings):
            def embed_documents(self, texts):
                return list(map(embed, texts))

            def embed_query(self, text):
                return embed(text)

        def build(*texts):
            tags = [dict(odd=int(text) % 2) for text in texts]
            return FAISS.from_texts(texts, Angles(), tags, ids=list(texts), **options)

        def show(documents):
            print(*(document.page_content for document in documents))

        options = dict(distance_strategy={strategy!r}, normalize_L2=True)
        store = build("0", "4", "7")
        store.add_texts(["12"], [dict(odd=0)], ids=["12"])
        store.merge_from(build("9", "20"))
        show(store.similarity_search("5", k=10))
        show(store.similarity_search("5", k=2, filter=dict(odd=1)))
        show(store.max_marginal_relevance_search("5", k=2, lambda_mult=0))
        store.delete(["7", "0"])
        store.save_local("store")
        options["allow_dangerous_deserialization"] = True
        show(FAISS.load_local("store", Angles(), **options).similarity_search("5"))
        loaded = FAISS.deserialize_from_bytes(store.serialize_to_bytes(), Angles(), **options)
        show(loaded.as_retriever().invoke("5"))
        print(dependable_faiss_import(no_avx2=True).IndexFlatL2(2).d)
    """
    lines = lines_of("langchain_community", script)
    assert lines == ["4 7 9 0 12 20", "7 9", "4 20", "4 9 12 20", "4 9 12 20", "2"]


@pytest.mark.parametrize("kind", ["FaissVectorStore", "FaissMapVectorStore"])
def test_llama_index(lines_of, kind):
    script = f"""
        import faiss
        from llama_index.core import StorageContext, VectorStoreIndex, load_index_from_storage
        from llama_index.core.embeddings import MockEmbedding
        from llama_index.core.schema import TextNode
        from llama_index.vector_stores.faiss import {kind} as Store

        class Angles(MockEmbedding):
            def _get_text_embedding(self, text):
                return embed(text)

            _get_query_embedding = _get_text_embedding

        def show(index):
            print(*(hit.text for hit in index.as_retriever(similarity_top_k=3).retrieve("5")))

        flat, mapped = faiss.IndexFlatL2(2), "Map" in Store.__name__
        options = dict(embed_model=Angles(embed_dim=2), transformations=[lambda nodes: nodes])
        store = Store(faiss_index=faiss.IndexIDMap2(flat) if mapped else flat)
        context = StorageContext.from_defaults(vector_store=store)
        nodes = [TextNode(text=text, id_=text) for text in ("0", "4", "12", "7")]
        index = VectorStoreIndex(nodes[:3], storage_context=context, **options)
        show(index)
        index.insert_nodes(nodes[3:])
        if mapped:
            store.delete_nodes(["0"])
        context.persist("store")
        store = Store.from_persist_dir("store")
        context = StorageContext.from_defaults(vector_store=store, persist_dir="store")
        show(load_index_from_storage(context, **options))
    """
    assert lines_of("llama_index", script) == ["4 0 12", "4 7 12" if "Map" in kind else "4 7 0"]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "metric_type=faiss.METRIC_INNER_PRODUCT, faiss_verbose=False",
        "string_factory='Flat', train_size=3, batch_size=2",
        "custom_index=faiss.IndexFlatIP(2)",
    ],
)
def test_hugging_face_datasets(lines_of, options):
    script = f"""
        import datasets, faiss

        texts = ["0", "4", "12", "7"]
        data = datasets.Dataset.from_dict(dict(text=texts, vector=list(map(embed, texts))))
        data.add_faiss_index("vector", {options})
        queries = np.array([embed("5"), embed("11")], "f")
        print(*data.get_nearest_examples("vector", queries[0], 9).examples["text"])
        data.save_faiss_index("vector", "index.faiss")
        data.drop_index("vector")
        data.load_faiss_index("vector", "index.faiss")
        print(data.search_batch("vector", queries, 2).total_indices.tolist())
    """
    assert lines_of("datasets", script) == ["4 7 0 12", "[[1, 3], [2, 3]]"]


def test_pytorch(lines_of):
    script = """
        import faiss, faiss.contrib.torch_utils, torch

        points = torch.tensor([embed(text) for text in ("0", "4", "12", "7")])
        index, ids = faiss.IndexFlatL2(2), torch.zeros(1, 2, dtype=torch.int64)
        index.add(points)
        print(index.search(points[1:2], 2, I=ids)[1] is ids, ids)
        print(index.search(points[1:2].numpy(), 2)[1], faiss.knn(points[:1], points, 2)[1])
        limits, _, found = index.range_search(points[:1], 0.2)
        print(found[limits[0] : limits[1]], index.assign(points[2:3], 1))
        print(torch.equal(index.reconstruct_n(0, 4), points), index.reconstruct(0))
    """
    assert lines_of("torch", script) == [
        "True tensor([[1, 3]])",
        "[[1 3]] tensor([[0, 1]])",
        "tensor([0, 1]) tensor([[2]])",
        "True tensor([1., 0.])",
    ]
