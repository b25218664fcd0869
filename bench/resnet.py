"""Real image embeddings: grey images through timm's ResNet-18, run by ONNX Runtime."""

import sys

import numpy as np

from bench.network import Floats, Network

MODEL = "timm/resnet18.a1_in1k"
# ImageNet's statistics, by colour channel.
MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)
SIDE = 56  # The third of the four stages then has 4 x 4 positions.
POSITIONS, LOCAL_DIM, POOLED_DIM = 16, 256, 512
BATCH = 32


def embed(images: Floats) -> tuple[Floats, Floats]:
    """For each 28 x 28 image, its pooled embedding and the third stage's local descriptors."""
    model = _ResNet18().session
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


class _ResNet18(Network):
    def __init__(self) -> None:
        super().__init__(MODEL)
        features = self.node("Relu", self._convolve("images", "conv1", "bn1", stride=2))
        features = self.node("MaxPool", features, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        stages = []
        for stage, stride in enumerate((1, 2, 2, 2), start=1):
            features = self._block(features, f"layer{stage}.0", stride)
            features = self._block(features, f"layer{stage}.1", 1)
            stages.append(features)
        self.session = self.start(["images"], stages[2:])

    def _block(self, source: str, name: str, stride: int) -> str:
        inner = self.node("Relu", self._convolve(source, f"{name}.conv1", f"{name}.bn1", stride))
        inner = self._convolve(inner, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            source = self._convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", self.node("Add", inner, source))

    def _convolve(self, source: str, kernel: str, norm: str, stride: int) -> str:
        pad = self.weights[f"{kernel}.weight"].shape[-1] // 2
        product = self.node(
            "Conv", source, f"{kernel}.weight", strides=[stride] * 2, pads=[pad] * 4
        )
        parts = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return self.node("BatchNormalization", product, *parts)
