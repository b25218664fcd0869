"""A program written for FAISS, in which only the import has changed."""

import tempfile
from pathlib import Path

import numpy as np

import truenear.faiss as faiss

rng = np.random.default_rng(0)
documents = rng.standard_normal((1000, 64), np.float32)
queries = documents[[3, 500]] + 0.1 * rng.standard_normal((2, 64), np.float32)
faiss.normalize_L2(documents)
faiss.normalize_L2(queries)

index = faiss.IndexIDMap2(faiss.IndexFlatIP(64))
index.add_with_ids(documents, np.arange(1000) + 7000)
scores, ids = index.search(queries, 1)
print("nearest:", ids[:, 0].tolist())

print("removed:", index.remove_ids(np.array([7003])))
limits, scores, ids = index.range_search(queries, 0.9)
print("hits above 0.9:", np.diff(limits).tolist())

with tempfile.TemporaryDirectory() as folder:
    path = str(Path(folder, "documents.faiss"))
    faiss.write_index(index, path)
    index = faiss.read_index(path)
print(
    "read back:", index.ntotal, "vectors;", np.array_equal(index.reconstruct(7500), documents[500])
)
