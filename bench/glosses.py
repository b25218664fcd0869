"""Real text embeddings: WordNet's glosses through all-MiniLM-L6-v2 or all-mpnet-base-v2."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench import mpnet
from bench.errors import SetupError, require
from bench.network import Floats, download, start_session

WORDNET = Path("/usr/share/wordnet")
MINILM = "Xenova/all-MiniLM-L6-v2"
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


def minilm_tokens(sentences: list[str]) -> list[Floats]:
    """For each sentence, the float32 model's output for each of its tokens."""
    model = start_session(download(MINILM, "onnx/model.onnx"))

    def encode(ids: NDArray[np.int64]) -> Floats:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return model.run(["last_hidden_state"], inputs)[0]

    return _encode_all(sentences, MINILM, encode)


def mpnet_sentences(sentences: list[str]) -> Floats:
    """The mean over each sentence's tokens."""
    encoder = mpnet.Encoder()
    return np.array(_encode_all(sentences, mpnet.MODEL, lambda ids: encoder(ids).mean(axis=1)))


def _encode_all(
    sentences: list[str], model: str, encode: Callable[[NDArray[np.int64]], Floats]
) -> list[Floats]:
    tokenizer = require("tokenizers").Tokenizer.from_file(download(model, "tokenizer.json"))
    tokenizer = tokenizer.compile()
    tokens = [tokenizer.encode(sentence, padding=None).ids for sentence in sentences]
    lengths = np.array([len(ids) for ids in tokens])
    outputs: dict[int, Floats] = {}
    # Batches of one length need no padding, which would be most of the work.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for start in range(0, len(alike), BATCH):
            batch = alike[start : start + BATCH]
            outputs.update(zip(batch, encode(np.array([tokens[i] for i in batch])), strict=True))
        print(f"\r{model}, once: {len(outputs):,} of {len(tokens):,}", end="", file=sys.stderr)
    print(file=sys.stderr)
    return [outputs[index] for index in range(len(sentences))]
