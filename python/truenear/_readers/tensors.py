"""safetensors files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._dtypes import numpy_dtype
from truenear._extras import require
from truenear._readers.arrays import StoredArray, array_table
from truenear._readers.file import File
from truenear._readers.table import Table

_DTYPES = {
    "BOOL": "?",
    "BF16": "bfloat16",
    **{f"F{bits}": f"f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{sign}{bits}": f"{sign.lower()}{bits // 8}" for sign in "IU" for bits in (8, 16, 32, 64)},
}


def open_table(file: File) -> Table:
    with _opened(file) as tensors:
        arrays = {x: _array(file, x, tensors.get_slice(x)) for x in tensors.keys()}  # noqa: SIM118
    return array_table(file, arrays)


def _array(file: File, name: str, tensor: Any) -> StoredArray:
    stored = tensor.get_dtype()
    dtype = numpy_dtype(_DTYPES.get(stored, "f4"))

    def rows(span: slice) -> NDArray[Any]:
        if stored not in _DTYPES:
            raise file.refusal(f"{name} holds {stored} values, which are not supported")
        # Opened anew for each batch, so that the pages already read do not stay in the process.
        with _opened(file) as tensors:
            return np.asarray(tensors.get_slice(name)[span], dtype)

    return StoredArray(tuple(tensor.get_shape()), dtype, rows)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    library = require("safetensors", "safetensors", "reading safetensors")
    guard = file.decoding("safetensors", library.SafetensorError)
    with guard, library.safe_open(file.path, "numpy") as tensors:
        yield tensors
