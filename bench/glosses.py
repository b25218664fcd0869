"""Real sentence embeddings: WordNet's glosses through all-MiniLM-L6-v2."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.errors import SetupError, require

WORDNET = Path("/usr/share/wordnet")
MODEL = "Xenova/all-MiniLM-L6-v2"
DIM = 384
BATCH = 64


def read_glosses(count: int) -> list[str]:
    """Draws `count` distinct glosses, in a shuffled order that is the same on every run."""
    glosses: set[str] = set()
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        path = WORDNET / f"data.{part_of_speech}"
        if not path.exists():
            raise SetupError(f"{path} is missing: sudo apt-get install wordnet-base")
        for line in path.read_text(encoding="utf-8").splitlines():
            _, bar, gloss = line.partition(" | ")
            if bar:
                glosses.add(gloss.strip().lower())  # The model is uncased.
    ordered = sorted(glosses)
    return [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))[:count]]


def embed(sentences: list[str]) -> NDArray[np.float32]:
    """Unit-length, mean-pooled embeddings from the float32 ONNX model."""
    hub, onnx, tokenizers = map(require, ("huggingface_hub", "onnxruntime", "tokenizers"))
    try:
        tokenizer_file = hub.hf_hub_download(MODEL, "tokenizer.json")
        model_file = hub.hf_hub_download(MODEL, "onnx/model.onnx")
    except OSError as error:
        raise SetupError(f"cannot download {MODEL} from huggingface.co: {error}") from error

    tokenizer = tokenizers.Tokenizer.from_file(tokenizer_file).compile()
    tokens = [tokenizer.encode(sentence, padding=None).ids for sentence in sentences]
    lengths = np.array([len(ids) for ids in tokens])

    options = onnx.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = onnx.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])

    vectors = np.empty((len(sentences), DIM), np.float32)
    done = 0
    # Batches of one length need no padding, which would be most of the work.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for start in range(0, len(alike), BATCH):
            batch = alike[start : start + BATCH]
            ids = np.array([tokens[i] for i in batch], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            vectors[batch] = model.run(["last_hidden_state"], inputs)[0].mean(axis=1)
        done += len(alike)
        print(f"\rembedding glosses, once: {done:,} of {len(tokens):,}", end="", file=sys.stderr)
    print(file=sys.stderr)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
