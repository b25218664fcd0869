"""--scheduler: GALLERY as shards on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from truenear import BackendError, Gallery, InputError
from truenear._extras import require
from truenear._readers.keys import KeyType
from truenear.cli import tables
from truenear.cli.groups import with_groups
from truenear.cli.inputs import GalleryInput, Queries, require_fit

if TYPE_CHECKING:
    from truenear.dask import ShardedGallery

Searchable: TypeAlias = "Gallery | ShardedGallery"


@dataclass(frozen=True)
class SearchableInput:
    """GALLERY, in this process or on a cluster."""

    local: GalleryInput
    scheduler: str | None

    @staticmethod
    @with_groups
    def from_options(
        gallery: GalleryInput,
        scheduler: Annotated[
            str | None,
            typer.Option(
                "--scheduler",
                metavar="ADDRESS",
                help="Run on this Dask cluster.",
            ),
        ] = None,
    ) -> "SearchableInput":
        if scheduler is not None and gallery.file.key_files:
            raise typer.BadParameter(
                "shards hold their own ids and labels, so leave out --ids and --labels",
                param_hint="--scheduler",
            )
        return SearchableInput(gallery, scheduler)

    @property
    def paths(self) -> list[Path]:
        return self.local.paths

    @contextmanager
    def open(self, queries: Queries | None = None) -> Iterator[Searchable]:
        if self.scheduler is None:
            with self.local.open(queries) as gallery:
                yield gallery
            return
        with _connect(self.scheduler) as client, self._open_shards(client) as sharded:
            if queries is not None:
                require_fit(queries.source, self.local.path, sharded._empty._type, sharded.model)
            yield sharded

    def _open_shards(self, client: Any) -> "ShardedGallery":
        from truenear.dask import ShardedGallery

        given = self.local
        return ShardedGallery.from_files(
            given.path,
            given.metric.value if given.metric else None,
            dtype=given.dtype.value if given.dtype else None,
            model=given.model,
            backend=given.backend,
            threads=given.threads,
            client=client,
            **{key: value for key, value in vars(given.file.settings).items() if key != "dtype"},
        )


def key_types(gallery: Searchable) -> tuple[KeyType, KeyType]:
    """The column types for the ids and labels."""
    if isinstance(gallery, Gallery):
        return tables.key_types(gallery)
    return gallery._whole.id_type or int, gallery._whole.label_type or str


def labels_in_use(gallery: Searchable) -> set[Any]:
    return set(gallery.labels.tolist()) if isinstance(gallery, Gallery) else gallery._labels()


def require_labels(gallery: Searchable, path: Path) -> None:
    """Fails before QUERIES can get the blame, and with the command line's own remedy."""
    try:
        gallery.search([], distinct=True)
    except InputError:
        to_add = " to `truenear add`" if isinstance(gallery, Gallery) and gallery.path else ""
        raise InputError(
            f"{path}: none of its rows has a label; "
            f"give --labels FILE or --labels-from COLUMN{to_add}"
        ) from None


def _connect(address: str) -> Any:
    distributed = require("distributed", "dask", "--scheduler")
    if not address.strip():
        # Dask would start a cluster of its own.
        raise typer.BadParameter("the address is empty", param_hint="--scheduler")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BackendError(f"cannot reach a Dask scheduler at {address}: {error}") from error
