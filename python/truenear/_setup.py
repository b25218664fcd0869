"""Where a gallery runs, as opposed to what it holds."""

from typing import NamedTuple, SupportsIndex

from truenear import _core
from truenear._arguments import FilePath, as_count, as_text
from truenear._dtypes import DType, metric_and_dtype
from truenear._module import Module, native_module


def as_model(model: str | None) -> str | None:
    return None if model is None else as_text(model, "model")


class Setup(NamedTuple):
    """What the user asked for, in the form and order that the extension takes."""

    backend: str = "auto"
    threads: int = 0
    module: _core.Module | None = None

    @classmethod
    def checked(
        cls, backend: str, threads: SupportsIndex | None, module: Module | FilePath | None
    ) -> "Setup":
        return cls(
            as_text(backend, "backend"),
            0 if threads is None else as_count(threads, "threads", _core.MAX_THREADS),
            None if module is None else native_module(module),
        )

    def create(
        self,
        dim: SupportsIndex,
        metric: str | None,
        dtype: DType | None,
        model: str | None,
        next_id: int = 0,
        path: bytes | None = None,
    ) -> _core.Gallery:
        """An empty gallery, in memory unless there is a path."""
        metric_name, dtype_name = metric_and_dtype(metric, dtype)
        return _core.Gallery.create(
            path,
            as_count(dim, "dim", _core.MAX_DIM),
            metric_name,
            dtype_name,
            next_id,
            as_model(model),
            *self,
        )
