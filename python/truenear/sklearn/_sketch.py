"""Float32 images of float64 points, and a bound on what a gallery makes of their distances.

A point p has the image y = clip((p - centre) * 2^exponent), which is then rounded to float32.
Take a query and a sample whose distance, times 2^exponent, is D.

1. Clipping to a box brings no two points further apart. So their images are at most D apart, and
   the sample's is no longer than |y| + D, where y is the query's.
2. Rounding, in float64 and then to float32, moves an image by under 1.01 * 2^-24 of its length,
   plus 2^-141 for underflow in up to 65,536 dimensions.
3. The gallery's score is the distance between the rounded images, to within a share of
   1.01 * 2^-24, plus 2^-149.

The score is therefore under D + 2.1 * 2^-24 (D + |y|) + 2^-139. `reach` allows nearly twice that
share, which also covers the 2^-30 by which a metric's length may be short, and its own rounding.
Any centre and exponent give a valid bound. Good ones make it tight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear.sklearn._metrics import UNDERFLOW, Doubles

# Under a gallery's limit on magnitudes.
_BOX = 2.0**49
# A difference that overflows is clipped, which is right only if 2^1024 would be clipped too.
_LEAST_EXPONENT = 49 - 1024
_SHARE, _FLOOR = 2.0**-22, 2.0**-120
_SAMPLE_ROWS = 512
_BLOCK_VALUES = 1 << 16


class Sketch:
    def __init__(self, points: NDArray[Any]) -> None:
        # Medians, so that outliers cost the other rows no precision.
        chosen = np.random.default_rng(0).integers(len(points), size=_SAMPLE_ROWS)
        sample = points[chosen].astype(np.float64)
        self._centre = np.sort(sample, axis=0)[_SAMPLE_ROWS // 2].copy()
        spreads = np.abs(sample / 2 - self._centre / 2).max(axis=1)
        exponents = np.frexp(spreads[spreads > 0])[1]
        self._exponent = max(-int(np.median(exponents)), _LEAST_EXPONENT) if exponents.size else 0

    def images(self, points: NDArray[Any]) -> NDArray[np.float32]:
        images = np.empty(points.shape, np.float32)
        step = _BLOCK_VALUES // points.shape[1] + 1
        for start in range(0, len(points), step):
            block = points[start : start + step] - self._centre
            # Two exact products, as 2^exponent may be out of range and ldexp is slow.
            block *= 2.0 ** (self._exponent // 2)
            block *= 2.0 ** (self._exponent - self._exponent // 2)
            images[start : start + step] = np.clip(block, -_BOX, _BOX, out=block)
        return images

    def reach(self, images: NDArray[np.float32], lengths: Doubles | float) -> Doubles:
        """For each query's image, a score that no sample within this length of it exceeds."""
        scaled = np.ldexp(lengths + UNDERFLOW, self._exponent)
        sizes = np.sqrt(np.einsum("ij,ij->i", images, images, dtype=np.float64))
        return np.asarray(scaled + _SHARE * (scaled + sizes) + _FLOOR)
