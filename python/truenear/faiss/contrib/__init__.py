"""The parts of `faiss.contrib` that work on flat indexes."""
