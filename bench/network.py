"""Runs models that come as bare weights through ONNX Runtime, since PyTorch is far heavier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.errors import SetupError, require

Floats = NDArray[np.float32]


def download(model: str, file: str) -> str:
    try:
        return str(require("huggingface_hub").hf_hub_download(model, file))
    except OSError as error:
        raise SetupError(f"cannot download {model} from huggingface.co: {error}") from error


def start_session(model: str | bytes) -> Any:
    runtime = require("onnxruntime")
    options = runtime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    """An ONNX graph over a model's weights. Weights and the values of nodes go by their names."""

    def __init__(self, model: str) -> None:
        self._onnx = require("onnx")
        self._nodes: list[Any] = []
        self.weights = require("safetensors.numpy").load_file(download(model, "model.safetensors"))

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self.weights)}"
        self.weights[name] = value
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def start(self, inputs: list[str], outputs: list[str]) -> Any:
        helper, kind = self._onnx.helper, self._onnx.TensorProto.FLOAT
        used = sorted({name for node in self._nodes for name in node.input} & self.weights.keys())
        graph = helper.make_graph(
            self._nodes,
            "network",
            [helper.make_tensor_value_info(name, kind, None) for name in inputs],
            [helper.make_tensor_value_info(name, kind, None) for name in outputs],
            [self._onnx.numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
        return start_session(model.SerializeToString())
