"""Importing this makes indexes and `knn` answer PyTorch tensors with tensors, as in FAISS."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from truenear import faiss

_torch = importlib.import_module("torch")

_OUTPUTS = ("D", "I", "R", "labels")
# For the calls that return tensors unless they are given an array. Their output is called x.
_LOOKUPS = ("reconstruct", "reconstruct_n")
_QUERIES = ("search", "range_search", "search_and_reconstruct", "assign")


def _with_tensors(call: Callable[..., Any], outputs: tuple[str, ...]) -> Callable[..., Any]:
    signature = inspect.signature(call)

    @functools.wraps(call)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        tensors = {name: value for name, value in given.items() if _torch.is_tensor(value)}
        if not tensors and (call.__name__ not in _LOOKUPS or given.get("x") is not None):
            return call(*args, **kwargs)
        device = next(iter(tensors.values())).device if tensors else "cpu"
        targets = {name: tensors[name] for name in outputs if name in tensors}
        buffers = {name: target.detach().cpu().numpy() for name, target in targets.items()}

        def as_tensor(array: Any) -> Any:
            for name, buffer in buffers.items():
                if array is buffer:
                    return targets[name].copy_(_torch.from_numpy(array))
            # PyTorch cannot slice with the uint64 limits of a range search.
            signed = array.astype(np.int64) if array.dtype == np.uint64 else array
            return _torch.from_numpy(signed).to(device)

        found = call(**{**given, **buffers})
        return tuple(map(as_tensor, found)) if isinstance(found, tuple) else as_tensor(found)

    return wrapper


def _patch(owner: object, names: tuple[str, ...], outputs: tuple[str, ...]) -> None:
    for name in names:
        setattr(owner, name, _with_tensors(getattr(owner, name), outputs))


_patch(faiss.Index, _QUERIES, _OUTPUTS)
_patch(faiss.Index, _LOOKUPS, ("x",))
_patch(faiss, ("knn", "knn_gpu", "pairwise_distance_gpu"), _OUTPUTS)
