"""safetensors files."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._dtypes import numpy_dtype
from truenear._errors import InputError
from truenear._extras import require
from truenear._readers.arrays import StoredArray, key_file, named_source
from truenear._readers.keys import KeyFile
from truenear._readers.settings import Settings
from truenear._readers.source import Source, decoding

_DTYPES = {
    "BOOL": "?",
    "BF16": "bfloat16",
    **{f"F{bits}": f"f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{sign}{bits}": f"{sign.lower()}{bits // 8}" for sign in "IU" for bits in (8, 16, 32, 64)},
}


def open_source(path: Path, settings: Settings, stack: ExitStack) -> Source:
    return named_source(path, _arrays(path), settings)


def open_keys(path: Path, name: str, settings: Settings, stack: ExitStack) -> KeyFile:
    return key_file(path, _arrays(path), settings)


def _arrays(path: Path) -> dict[str, StoredArray]:
    library = require("safetensors", "safetensors", "reading safetensors")

    def array(name: str, tensor: Any) -> StoredArray:
        stored = tensor.get_dtype()
        dtype = numpy_dtype(_DTYPES.get(stored, "f4"))

        def rows(span: slice) -> NDArray[Any]:
            if stored not in _DTYPES:
                raise InputError(f"{path}: {name} holds {stored} values, which are not supported")
            if span.start == span.stop:
                return np.empty(0, dtype)
            # Opened anew for each batch, so that the pages already read do not stay in the process.
            with guard(), library.safe_open(path, "numpy") as file:
                return np.asarray(file.get_slice(name)[span], dtype)

        return StoredArray(tuple(tensor.get_shape()), dtype, rows)

    def guard() -> Any:
        return decoding(path, "safetensors", library.SafetensorError)

    with guard(), library.safe_open(path, "numpy") as file:
        return {name: array(name, file.get_slice(name)) for name in file.keys()}  # noqa: SIM118
