"""NumPy arrays from those of other libraries, sharing their memory where possible.

No library is imported here: whoever holds one of its arrays has already loaded it.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truenear._errors import InputError

# What libraries raise when they cannot hand an array over.
REFUSALS = (TypeError, ValueError, RuntimeError, BufferError)

_DLPACK_CPU = 1


def is_from(value: object, module_name: str, *class_names: str) -> bool:
    """Whether the value is of one of a module's classes, without importing the module."""
    module = sys.modules.get(module_name)
    return module is not None and isinstance(
        value, tuple(getattr(module, name, ()) for name in class_names)
    )


def reject_masked(values: object, name: str) -> None:
    # np.asarray would drop the mask and expose whatever lies under it.
    # NumPy loads that module on first use, which takes longer than opening a gallery.
    if "numpy.ma" in sys.modules and isinstance(values, np.ma.MaskedArray):
        raise InputError(f"{name} cannot be a masked array; fill or drop the masked values first")


def to_numpy(values: Any, name: str) -> NDArray[Any]:
    """The values in host memory. Types that NumPy lacks, such as bfloat16, widen to float32."""
    reject_masked(values, name)
    try:
        array = _from_torch(values) if is_from(values, "torch", "Tensor") else _from_any(values)
    except REFUSALS as error:
        raise InputError(
            f"{name} ({type(values).__name__}) cannot be read as an array: {error}"
        ) from error
    return widen(array)


def widen(array: NDArray[Any]) -> NDArray[Any]:
    # NumPy counts most types of ml_dtypes, which JAX uses, as opaque.
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)
    return array


def _from_torch(tensor: Any) -> NDArray[Any]:
    # Widened after the move, so that it takes none of the device's memory.
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    # Forcing applies a pending negation.
    return np.asarray(tensor.numpy(force=True))


def _from_any(values: Any) -> NDArray[Any]:
    if not hasattr(values, "__dlpack__"):
        return np.asarray(values)
    if hasattr(values, "__array__"):
        # This carries more types than NumPy's side of DLPack, but GPU libraries may refuse it.
        try:
            return np.asarray(values)
        except REFUSALS:
            if values.__dlpack_device__()[0] == _DLPACK_CPU:
                raise
    if values.__dlpack_device__()[0] == _DLPACK_CPU:
        return np.from_dlpack(values)
    try:
        return np.from_dlpack(values, device="cpu")
    except REFUSALS as error:
        raise BufferError(
            f"it is on a device, and asking for a copy, which needs NumPy 2.1, failed ({error}); "
            "move it to the CPU first"
        ) from error
