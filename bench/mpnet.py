"""The encoder of all-mpnet-base-v2."""

import numpy as np
from numpy.typing import NDArray

from bench.network import Floats, Network

MODEL = "sentence-transformers/all-mpnet-base-v2"
DIM, HEADS, LAYERS = 768, 12, 12
FIRST_POSITION = 2


class Encoder(Network):
    def __init__(self) -> None:
        super().__init__(MODEL)
        state = self._normalise("embedded", "embeddings.LayerNorm")
        for layer in range(LAYERS):
            state = self._layer(state, f"encoder.layer.{layer}")
        self._session = self.start(["embedded", "bias"], [state])

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        """The output for each token of some sentences that are all of one length."""
        places = np.arange(ids.shape[1])
        words = self.weights["embeddings.word_embeddings.weight"][ids]
        positions = self.weights["embeddings.position_embeddings.weight"][FIRST_POSITION + places]
        bias = self.weights["encoder.relative_attention_bias.weight"][_buckets(places)]
        inputs = {"embedded": words + positions, "bias": bias.transpose(2, 0, 1)}
        return self._session.run(None, inputs)[0]

    def _layer(self, state: str, name: str) -> str:
        attended = self._dense(self._attend(state, name), f"{name}.attention.attn.o")
        state = self._normalise(self.node("Add", attended, state), f"{name}.attention.LayerNorm")
        inner = self.node("Gelu", self._dense(state, f"{name}.intermediate.dense"))
        outer = self._dense(inner, f"{name}.output.dense")
        return self._normalise(self.node("Add", outer, state), f"{name}.output.LayerNorm")

    def _attend(self, state: str, name: str) -> str:
        def heads(part: str, order: list[int]) -> str:
            projected = self._dense(state, f"{name}.attention.attn.{part}")
            return self.node("Transpose", self._reshape(projected, HEADS, -1), perm=order)

        scores = self.node("MatMul", heads("q", [0, 2, 1, 3]), heads("k", [0, 2, 3, 1]))
        scaled = self.node("Mul", scores, self.constant(np.array((DIM / HEADS) ** -0.5, "f")))
        shares = self.node("Softmax", self.node("Add", scaled, "bias"))
        mixed = self.node("MatMul", shares, heads("v", [0, 2, 1, 3]))
        return self._reshape(self.node("Transpose", mixed, perm=[0, 2, 1, 3]), DIM)

    def _reshape(self, source: str, *token_shape: int) -> str:
        return self.node("Reshape", source, self.constant(np.array([0, 0, *token_shape])))

    def _dense(self, source: str, name: str) -> str:
        matrix = self.constant(self.weights[f"{name}.weight"].T)
        return self.node("Add", self.node("MatMul", source, matrix), f"{name}.bias")

    def _normalise(self, source: str, name: str) -> str:
        return self.node("LayerNormalization", source, f"{name}.weight", f"{name}.bias")


def _buckets(places: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each direction has 8 buckets for single distances, and 8 that widen up to 128."""
    ahead = places[None, :] - places[:, None]
    distance = np.abs(ahead)
    far = np.minimum(15, 8 + 2 * np.log2(np.maximum(distance, 8) / 8)).astype(np.int64)
    return 16 * (ahead > 0) + np.where(distance < 8, distance, far)
