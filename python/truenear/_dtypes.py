"""The types that rows are stored in, and how users' arrays become them."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from truenear._arguments import as_text, describe
from truenear._errors import InputError
from truenear._vectors import as_real_array, as_vectors

DType: TypeAlias = DTypeLike

FLOAT32, BIT = "float32", "bit"
DTYPES = (FLOAT32, "float16", "bfloat16", "int8", "uint8", BIT)
BIT_METRICS = ("hamming", "jaccard")


def as_dtype(dtype: DType) -> str:
    """The name of a type, given by that or as NumPy's or PyTorch's object."""
    try:
        is_named = isinstance(dtype, str) or type(dtype).__module__ == "torch"
        name = str(dtype).removeprefix("torch.") if is_named else np.dtype(dtype).name
    except (TypeError, ValueError):
        name = None
    if name not in DTYPES:
        raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {describe(dtype)}")
    return str(name)


def metric_and_dtype(metric: str | None, dtype: DType | None) -> tuple[str, str]:
    """Either one's default follows from the other."""
    name = None if dtype is None else as_dtype(dtype)
    metric = ("hamming" if name == BIT else "cosine") if metric is None else metric
    if as_text(metric, "metric") in BIT_METRICS and name == FLOAT32:
        raise InputError(f"the metric {metric} is for the dtype bit, not float32")
    return metric, name or (BIT if metric in BIT_METRICS else FLOAT32)


def ask_about_bytes(source: object, as_bits: str, as_numbers: str) -> InputError:
    return InputError(
        f"{source}: uint8 rows may be packed bits or numbers, so name the metric: "
        f"{as_bits} for bits, or one such as {as_numbers} for numbers"
    )


def numpy_dtype(name: str) -> np.dtype[Any]:
    """That of the arrays that hold such rows."""
    if name != "bfloat16":
        return np.dtype(np.uint8 if name == BIT else name)
    # Here, so that other programs do not wait for it.
    import ml_dtypes

    found: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return found


class RowType(NamedTuple):
    dim: int
    dtype: str

    @staticmethod
    def of_array(array: Any, dtype: str) -> "RowType":
        """That of a gallery for such rows. Bits are packed unless they are booleans."""
        is_packed = dtype == BIT and array.dtype != bool
        return RowType(array.shape[-1] * (8 if is_packed else 1), dtype)

    @property
    def width(self) -> int:
        return (self.dim + 7) // 8 if self.dtype == BIT else self.dim

    def queries(self, values: ArrayLike, name: str = "queries") -> NDArray[Any]:
        """What the extension borrows: float32, or else packed bits."""
        if self.dtype == BIT:
            return self._packed(as_real_array(values, name, self.width), name)
        return as_vectors(values, name, self.dim)

    def rows(self, values: ArrayLike, name: str = "vectors") -> NDArray[Any]:
        """The same, but values that have the gallery's own type stay as they are."""
        if self.dtype in (FLOAT32, BIT):
            return self.queries(values, name)
        array = as_real_array(values, name, self.dim)
        if array.dtype.name == self.dtype and array.dtype.isnative and array.flags.aligned:
            # Python's buffers know no bfloat16.
            return array.view(f"u{array.itemsize}")
        vectors = as_vectors(array, name, self.dim)
        is_long = array.dtype.kind == "f" and array.itemsize > vectors.itemsize
        return _rounded_to_odd(vectors, array) if is_long and self.dtype != "bfloat16" else vectors

    def typed(self, stored: NDArray[np.uint8]) -> NDArray[Any]:
        """From the bytes that the extension gives."""
        return stored.view(numpy_dtype(self.dtype))

    def _packed(self, array: NDArray[Any], name: str) -> NDArray[np.uint8]:
        columns = array.shape[-1]
        is_packed = columns == self.width and array.dtype != bool
        if not is_packed and columns != self.dim:
            raise InputError(
                f"{name} has {columns} columns, but rows of {self.dim} bits take {self.width} "
                f"bytes from numpy.packbits, or {self.dim} values of 0 and 1"
            )
        if is_packed and array.dtype == np.int8:
            raise InputError(f"{name} holds int8 values, but packed bits are uint8")
        with np.errstate(invalid="ignore"):
            whole = array.astype(np.uint8 if is_packed else bool, copy=False)
        if whole is not array and (wrong := np.argwhere(np.atleast_2d(whole != array))).size:
            row, column = wrong[0]
            wanted = "a byte of packed bits" if is_packed else "a bit"
            value = np.atleast_2d(array)[row, column]
            raise InputError(f"row {row} has {value} in column {column}, which is not {wanted}")
        return whole if is_packed else np.packbits(whole, axis=-1)


def _rounded_to_odd(nearest: NDArray[np.float32], exact: NDArray[Any]) -> NDArray[np.float32]:
    """Keeps in the last bit whether digits were lost.

    A second rounding then gives what one would have, and a fraction does not pass for an integer.
    """
    bits = nearest.view(np.uint32)
    bits -= np.abs(nearest) > np.abs(exact)
    bits |= nearest != exact
    return nearest
