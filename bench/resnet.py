"""Real image embeddings: grey images through timm's ResNet-18, run by ONNX Runtime."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.errors import SetupError, require

Floats = NDArray[np.float32]

MODEL = "timm/resnet18.a1_in1k"
# ImageNet's statistics, by colour channel.
MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
SIDE = 56  # The third of the four stages then has 4 x 4 positions.
POSITIONS, LOCAL_DIM, POOLED_DIM = 16, 256, 512
BATCH = 32


def embed(images: Floats) -> tuple[Floats, Floats]:
    """For each 28 x 28 image, its pooled embedding and the third stage's local descriptors."""
    model = _load()
    pooled = np.empty((len(images), POOLED_DIM), np.float32)
    local = np.empty((len(images), POSITIONS, LOCAL_DIM), np.float32)
    for start in range(0, len(images), BATCH):
        part = slice(start, start + BATCH)
        grey = images[part].reshape(-1, 1, 28, 28).repeat(2, axis=2).repeat(2, axis=3) / 255
        third, fourth = model.run(None, {"images": (grey - MEAN) / DEVIATION})
        local[part] = third.reshape(-1, LOCAL_DIM, POSITIONS).transpose(0, 2, 1)
        pooled[part] = fourth.mean(axis=(2, 3))
        print(f"\rembedding images, once: {start:,} of {len(images):,}", end="", file=sys.stderr)
    print(file=sys.stderr)
    return pooled, local


def _load() -> Any:
    hub, runtime, safetensors = map(
        require, ("huggingface_hub", "onnxruntime", "safetensors.numpy")
    )
    try:
        weights = safetensors.load_file(hub.hf_hub_download(MODEL, "model.safetensors"))
    except OSError as error:
        raise SetupError(f"cannot download {MODEL} from huggingface.co: {error}") from error
    options = runtime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(
        _Network(weights).serialise(), options, providers=["CPUExecutionProvider"]
    )


class _Network:
    """ResNet-18 as an ONNX graph. The model comes as bare weights, and PyTorch is far heavier."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._onnx = require("onnx")
        self._weights = weights
        self._nodes: list[Any] = []
        features = self._node("Relu", self._convolve("images", "conv1", "bn1", stride=2))
        features = self._node(
            "MaxPool", features, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4
        )
        self._stages = []
        for stage, stride in enumerate((1, 2, 2, 2), start=1):
            features = self._block(features, f"layer{stage}.0", stride)
            features = self._block(features, f"layer{stage}.1", 1)
            self._stages.append(features)

    def serialise(self) -> bytes:
        helper, kind = self._onnx.helper, self._onnx.TensorProto.FLOAT
        used = sorted({name for node in self._nodes for name in node.input} & self._weights.keys())
        graph = helper.make_graph(
            self._nodes,
            "resnet18",
            [helper.make_tensor_value_info("images", kind, [None, 3, SIDE, SIDE])],
            [helper.make_tensor_value_info(name, kind, None) for name in self._stages[2:]],
            [self._onnx.numpy_helper.from_array(self._weights[name], name) for name in used],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        return bytes(model.SerializeToString())

    def _block(self, source: str, name: str, stride: int) -> str:
        inner = self._node("Relu", self._convolve(source, f"{name}.conv1", f"{name}.bn1", stride))
        inner = self._convolve(inner, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            source = self._convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self._node("Relu", self._node("Add", inner, source))

    def _convolve(self, source: str, kernel: str, norm: str, stride: int) -> str:
        pad = self._weights[f"{kernel}.weight"].shape[-1] // 2
        product = self._node(
            "Conv", source, f"{kernel}.weight", strides=[stride] * 2, pads=[pad] * 4
        )
        parts = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self._node("BatchNormalization", product, *parts)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output
