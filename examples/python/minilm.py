"""Turns texts into embeddings with all-MiniLM-L6-v2, a small model that runs well on a CPU.

It needs `pip install 'truenear[examples]'`, and downloads the model (90 MB) at its first use.
"""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
DIM = 384

_tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
_network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(texts: str | list[str]) -> np.ndarray:
    """One vector for a string, or a row for each string of a list. It reads 128 tokens of each."""
    if not isinstance(texts, str):
        return np.array([embed(text) for text in texts])
    tokens = np.array([_tokenizer.encode(texts, padding=None).ids], np.int64)
    inputs = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
    (states,) = _network.run(["last_hidden_state"], inputs)
    return states[0].mean(axis=0)
