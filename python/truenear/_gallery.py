"""The gallery: rows with ids and labels, and the changes to them."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, SupportsFloat, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from truenear import _core
from truenear._annex import Annex
from truenear._arguments import FilePath, Progress, as_flag, as_path, as_progress, as_threshold
from truenear._dtypes import FLOAT32, DType, RowType
from truenear._errors import Error, InputError
from truenear._filters import as_where
from truenear._gallery_queries import Queries
from truenear._gallery_surveys import Surveys
from truenear._keys import Ids, KeyArray, Labels, as_ids, as_labels, id_set, is_single, to_native
from truenear._metadata import Document, MetadataInput, Where, as_documents
from truenear._module import Module
from truenear._setup import Setup, as_model
from truenear._vectors import count_vectors


class Gallery(Queries, Surveys):
    """A collection of vectors for exact search, each with an id and perhaps a label and metadata.

    This constructor makes a gallery in memory; `create` and `open` give one that lives in a file.
    `len(gallery)` counts the rows, `some_id in gallery` looks one up, and leaving a `with` block
    closes the gallery. A call succeeds whole or changes nothing.

    A pickle or a copy is a gallery in memory with all the same contents, the annex, the threshold
    and the next default id included. A copy keeps the back end, threads and module that were asked
    for. A pickle may be loaded on another machine, so it takes the defaults. To share a file with
    other processes, send them its path.

    Args:
        dim: The length of each vector, from 1 to 65,536. For bits, it counts bits.
        metric: "cosine" or "dot" (higher is better), "l2" or "l2sq" (lower is better); and for
            bits, "hamming" or "jaccard" (lower is better). By default "cosine", or "hamming" for
            bits.
        backend: "auto", or a back end or device that `backends()` lists. Searches give the same
            answers on all.
        threads: The most threads that one call uses. By default `TRUENEAR_THREADS`, or else the
            cores that this process may use.
        model: The name of the embedding model. Every call that takes vectors takes `model` too,
            and another name is an error. A gallery without a name keeps the first that comes with
            rows.
        module: A `Module`, or the path of one, to use in place of the plug-in's own GPU kernels.
            "auto" then means the module's back end.
        dtype: How rows are stored: "float32" by default, "float16", "bfloat16", "int8", "uint8" or
            "bit". The two short floats round what is added; any other value that the type cannot
            hold is an error. Bits, in rows and queries, are the bytes of `numpy.packbits`, or else
            `dim` booleans or values of 0 and 1.
    """

    def __init__(
        self,
        dim: SupportsIndex,
        metric: str | None = None,
        backend: str = "auto",
        threads: SupportsIndex | None = None,
        model: str | None = None,
        module: Module | FilePath | None = None,
        *,
        dtype: DType | None = None,
    ) -> None:
        setup = Setup.checked(backend, threads, module)
        self._adopt(setup.create(dim, metric, dtype, model), setup)

    @classmethod
    def _around(cls, native: _core.Gallery, setup: Setup) -> "Gallery":
        gallery = cls.__new__(cls)
        gallery._adopt(native, setup)
        return gallery

    def _adopt(self, native: _core.Gallery, setup: Setup) -> None:
        self._native, self._setup, self._closed = native, setup, False
        dim, self._metric, dtype, self._threads, path, self._writable = native.settings()
        self._type = RowType(dim, dtype)
        self._model = native.model()
        self._path = None if path is None else Path(path)
        self._annex = Annex(native, self._type)

    @property
    def dim(self) -> int:
        """The length of each vector."""
        return self._type.dim

    @property
    def dtype(self) -> str:
        """The name of the type that the rows are stored in."""
        return self._type.dtype

    @property
    def metric(self) -> str:
        """The name of the metric."""
        return self._metric

    @property
    def backend(self) -> str:
        """The back end in use now. Under "auto", it may change as the gallery is searched."""
        return self._native.backend()

    @property
    def threads(self) -> int:
        """The most threads that one call uses."""
        return self._threads

    @property
    def model(self) -> str | None:
        """The name of the embedding model: the first that was given, if any was."""
        if not self._closed:
            self._model = self._native.model()
        return self._model

    @property
    def threshold(self) -> float | None:
        """What `identify` uses when it is given none. It is kept in the gallery's file."""
        return self._native.threshold()

    @threshold.setter
    def threshold(self, threshold: SupportsFloat | None) -> None:
        self._native.set_threshold(None if threshold is None else as_threshold(threshold))

    @property
    def path(self) -> Path | None:
        """The absolute path of the file that the gallery lives in; None in memory."""
        return self._path

    @property
    def writable(self) -> bool:
        """False if the file was opened for reading only."""
        return self._writable

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    @property
    def ids(self) -> KeyArray:
        """A copy of all ids, in the order in which their rows were added."""
        return self._native.ids()

    @property
    def labels(self) -> KeyArray:
        """A copy of all labels, in the order of `ids`, with None for rows that have none."""
        return self._native.labels()

    @property
    def columns(self) -> dict[str, str]:
        """The type of each column of the metadata, by its name."""
        return self._native.columns()

    @property
    def annex(self) -> Annex:
        """The provisional rows, which `len`, `ids` and `labels` do not count."""
        return self._annex

    def __len__(self) -> int:
        return self._native.size()

    def __contains__(self, some_id: object) -> bool:
        if not is_single(some_id):
            return False
        try:
            key = id_set(cast(Ids, some_id), "id")
        except InputError:
            return False
        return self._native.contains(key)

    def __repr__(self) -> str:
        where = "" if self._path is None else f", path={str(self._path)!r}"
        if self._closed:
            return f"<truenear.Gallery, closed{where}>"
        dtype = "" if self.dtype == FLOAT32 else f", dtype={self.dtype!r}"
        return (
            f"<truenear.Gallery of {len(self)} rows, dim={self.dim}, "
            f"metric={self._metric!r}{dtype}, backend={self.backend!r}{where}>"
        )

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        # Read before the rows, so that a commit in between repeats rows and loses none.
        provisional, *annex = self._native.annex_rows()
        vectors, ids, labels, metadata = self._native.rows(None, True, bool(self.columns))
        return {
            "vectors": self._type.typed(vectors),
            "ids": ids,
            "labels": labels,
            "metadata": metadata,
            "annex": (self._type.typed(provisional), *annex),
            "type": tuple(self._type),
            "metric": self._metric,
            "model": self.model,
            "threshold": self.threshold,
            # Read after the rows, so that a writer in between can only make it skip ids.
            "next_id": self._native.next_id(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle may land on a machine with other devices and cores.
        self._restore(state, Setup())

    def __copy__(self) -> "Gallery":
        copy = type(self).__new__(type(self))
        copy._restore(self.__getstate__(), self._setup)
        return copy

    def __deepcopy__(self, memo: object) -> "Gallery":
        return self.__copy__()

    def _restore(self, state: dict[str, Any], setup: Setup) -> None:
        # The first release's pickles have no type, no metadata and neither threshold.
        dim, dtype = state.get("type", (state["vectors"].shape[1], None))
        native = setup.create(dim, state["metric"], dtype, state["model"], state["next_id"])
        self._adopt(native, setup)
        self.add(state["vectors"], state["ids"], state["labels"], metadata=state.get("metadata"))
        self.threshold = state.get("threshold")
        self._restore_annex(*state["annex"])

    def _restore_annex(
        self,
        vectors: NDArray[Any],
        ids: KeyArray,
        labels: KeyArray,
        thresholds: NDArray[np.float32] | None = None,
    ) -> None:
        limits = np.full(len(ids), np.nan, np.float32) if thresholds is None else thresholds
        is_taken = np.array([some_id in self for some_id in ids.tolist()], bool)
        free, taken = np.flatnonzero(~is_taken), np.flatnonzero(is_taken)
        self._annex._restore(vectors[free], ids[free], labels[free], limits[free])
        # Such a row was committed while the copy was made, or else its id has gone to another.
        others = taken[(self.get(ids[taken]) != vectors[taken]).any(axis=1)]
        self._annex._restore(vectors[others], None, labels[others], limits[others])

    def add(
        self,
        vectors: ArrayLike,
        ids: Ids | None = None,
        labels: Labels | None = None,
        *,
        metadata: MetadataInput | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> KeyArray:
        """Appends one vector or a 2-D array of them, and returns their ids.

        An id that the gallery already holds is an error. Without `ids`, the rows get integers from
        0 on, above every id that the gallery ever held. A single label goes to all the rows.

        `metadata` is a list of dicts, a dict of columns, a pandas frame or an Arrow table. In a
        dict of columns, a single value goes to every row. For one 1-D vector, a dict is that row's
        own.
        """
        rows = self._type.rows(vectors)
        count = count_vectors(rows)
        # Made before the rows go in, so that nothing can fail afterwards.
        new_ids = np.arange(count, dtype=np.int64) if ids is None else as_ids(ids)
        first_id = self._native.add(
            rows,
            None if ids is None else to_native(new_ids),
            None if labels is None else to_native(as_labels(labels, count)),
            _native_metadata(metadata, count, rows.ndim == 1),
            as_model(model),
            as_progress(progress),
        )
        if ids is None:
            new_ids += first_id
        return new_ids

    def upsert(
        self,
        vectors: ArrayLike,
        ids: Ids,
        labels: Labels | None = None,
        *,
        metadata: MetadataInput | None = None,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Like `add`, but a row whose id exists replaces it and moves to the end of `ids`.

        Without `labels`, replaced rows keep theirs, and likewise without `metadata`. Metadata that
        is given replaces a row's whole; `update_metadata` changes single values.
        """
        rows = self._type.rows(vectors)
        self._native.upsert(
            rows,
            to_native(as_ids(ids)),
            None if labels is None else to_native(as_labels(labels, count_vectors(rows))),
            _native_metadata(metadata, count_vectors(rows), rows.ndim == 1),
            as_model(model),
            as_progress(progress),
        )

    def remove(
        self,
        ids: Ids | None = None,
        *,
        labels: Ids | None = None,
        where: Where | None = None,
        missing_ok: bool = False,
        progress: Progress | None = None,
    ) -> int:
        """Removes the rows that have any of these ids or labels, and returns how many went.

        With `where`, only those of them that pass it go. If `where` stands alone, all the rows that
        pass it go. A `where` that is empty, or has an empty branch under `$or`, is refused.

        An id or label that no row has is an error, unless `missing_ok` is true. Without `where`,
        provisional rows with such a label go too. The rows are erased from the file as soon as no
        reader holds them.
        """
        if ids is None and labels is None and where is None:
            raise InputError("remove needs ids or labels, or where")
        return self._native.remove(
            None if ids is None else id_set(ids, "ids"),
            None if labels is None else id_set(labels, "labels"),
            as_where(where),
            as_flag(missing_ok, "missing_ok"),
            as_progress(progress),
        )

    def relabel(self, ids: Ids, labels: Labels | None, *, progress: Progress | None = None) -> None:
        """Gives each id its label, or all of them a single one. None takes a label away.

        An id that the gallery does not hold is an error, here and in `get`.
        """
        keys = to_native(as_ids(ids))
        self._native.relabel(keys, to_native(as_labels(labels, len(keys))), as_progress(progress))

    def update_metadata(
        self, ids: Ids, metadata: MetadataInput, *, progress: Progress | None = None
    ) -> None:
        """Sets these values, or takes them away where they are None. A row's other columns stay.

        `metadata` is as for `add`. For a single id, a dict is that row's own.
        """
        keys = to_native(as_ids(ids))
        documents = _core.Value(as_documents(metadata, len(keys), is_single(ids)), "metadata")
        self._native.update_metadata(keys, documents, as_progress(progress))

    def transaction(self) -> AbstractContextManager[None]:
        """A `with` block whose changes are kept, and synced, as one; any exception undoes them.

        This thread sees them at once. Other threads' calls wait until the block ends, and fail if
        it makes no call for 10 seconds. Other tasks on this thread may read, but not change.
        """
        return self._native.transaction()

    def save(self, path: FilePath, *, progress: Progress | None = None) -> None:
        """Writes a snapshot, which replaces any file at `path` atomically."""
        self._native.save(as_path(path), as_progress(progress))

    def optimize(self, progress: Progress | None = None) -> None:
        """Builds now the layouts that speed up searches. No answer changes.

        A layout is an arrangement of the rows' 8-bit codes that lets a search stop reading early.
        Without this call, a gallery builds its layouts in the background once it has been searched
        enough. A writer stores them in its file.

        Searches go on meanwhile. A change waits, and later calls wait behind that change. If the
        call is interrupted, the finished layouts stay. In a transaction it leaves out that
        transaction's rows, and stores nothing yet.
        """
        self._native.optimize(as_progress(progress))

    def compact(self, *, progress: Progress | None = None) -> None:
        """Atomically rewrites the file without removed rows. In memory, frees their room."""
        self._native.compact(as_progress(progress))

    def refresh(self, *, progress: Progress | None = None) -> None:
        """Brings a reader to the newest state of its file. Other galleries are always current."""
        self._native.refresh(as_progress(progress))

    def close(self) -> None:
        """Lets go of the file and the rows, after undoing this thread's transaction, if any.

        Later calls raise `InputError`.
        """
        with suppress(Error):
            self._model = self.model
        self._native.close()
        self._closed = True

    def get(self, ids: Ids) -> NDArray[Any]:
        """A copy of the vectors in the gallery's dtype: one to a row, or 1-D for a single id.

        Bits come packed, as from `numpy.packbits`.
        """
        vectors = self._type.typed(self._native.vectors(to_native(as_ids(ids))))
        return vectors.reshape(-1) if is_single(ids) else vectors

    def get_metadata(self, ids: Ids) -> Any:
        """A list with a dict for each id, or the dict alone for a single id."""
        documents: list[Document] = self._native.metadata(to_native(as_ids(ids)))
        return documents[0] if is_single(ids) else documents

    def count(self, where: Where | None = None) -> int:
        """How many rows pass `where`, as in `search`. Provisional rows do not count."""
        return self._native.count(as_where(where))

    def find(self, where: Where) -> KeyArray:
        """The ids of the rows that pass `where`, in the order of `ids`."""
        return self._native.rows(as_where(where), False, False)[1]


def _native_metadata(metadata: MetadataInput, count: int, is_one_row: bool) -> _core.Value | None:
    if metadata is None:
        return None
    return _core.Value(as_documents(metadata, count, is_one_row), "metadata")
