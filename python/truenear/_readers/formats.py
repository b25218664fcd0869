"""Finds a file's format, and hands the file to the module that reads it."""

import importlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from truenear._core import DefaultFloats
from truenear._dtypes import BIT, DTYPES, FLOAT32, numpy_dtype
from truenear._errors import FileError, InputError
from truenear._readers.keys import KeyFile, as_type
from truenear._readers.settings import NONE, STORED, Settings
from truenear._readers.source import Part, Source, naming

# A format's name is also a suffix that stands for it.
_MODULE_OF_FORMAT = {
    "npy": "npy",
    "npz": "npz",
    **dict.fromkeys(("fvecs", "bvecs", "ivecs", "fbin", "u8bin", "i8bin", "ibin"), "flat"),
    "safetensors": "tensors",
    **dict.fromkeys(("parquet", "arrow"), "arrow"),
    "hdf5": "hdf5",
    **dict.fromkeys(("jsonl", "json"), "json_text"),
    **dict.fromkeys(("csv", "tsv"), "delimited"),
    **dict.fromkeys(("word2vec", "glove", "txt"), "words"),
    "faiss": "faiss_index",
    "tn": "gallery_file",
}
FORMATS = tuple(_MODULE_OF_FORMAT)
_OTHER_SUFFIXES = {
    "pq": "parquet",
    **dict.fromkeys(("feather", "arrows", "ipc"), "arrow"),
    "h5": "hdf5",
    "ndjson": "jsonl",
    "tab": "tsv",
    **dict.fromkeys(("vec", "w2v", "bin"), "word2vec"),
    "index": "faiss",
}
_TEXT_MODULES = ("json_text", "delimited", "words")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_PICKLE_SUFFIXES = ("pkl", "pickle", "pt", "pth", "joblib")
# Long enough that no file of another format starts so by chance.
_SIGNATURES = {
    b"\x89TNG": "tn",
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
    b"ARROW1\0\0": "arrow",
    b"\x89HDF\r\n\x1a\n": "hdf5",
}
_WEAK_SIGNATURES = {
    b"PK\x03\x04": "npz",
    b"Ix": "faiss",
    b"IBxF": "faiss",
    b"IBM": "faiss",
    b"FEA1": "arrow",
    b"\xff" * 4: "arrow",
}


@contextmanager
def open_file(path: Path, settings: Settings) -> Iterator[Source]:
    with ExitStack() as stack:
        with naming(path), DefaultFloats():
            module, settings = _reader(path, settings)
            source = module.open_source(path, settings, stack)
        yield _with_keys_as_asked(_with_dtype_as_asked(source, settings.dtype), settings)


@contextmanager
def open_key_file(path: Path, name: str, settings: Settings) -> Iterator[KeyFile]:
    """`name` is that of the column that is wanted."""
    with ExitStack() as stack, naming(path):
        module, settings = _reader(path, settings)
        if not hasattr(module, "open_keys"):
            raise InputError(
                f"{path}: ids and labels cannot be taken from a {settings.format} file"
            )
        yield module.open_keys(path, name, settings, stack)


def format_of(path: Path, settings: Settings) -> str | None:
    if settings.format is not None:
        name = _format_named(settings.format)
        if name is None:
            raise InputError(f"there is no format {settings.format!r}; use {', '.join(FORMATS)}")
        return name
    start = b""
    if path.is_file():
        with naming(path), path.open("rb") as file:
            start = file.read(8)
    is_compressed = path.suffix.lower() in _COMPRESSED_SUFFIXES
    suffix = Path(path.stem).suffix if is_compressed else path.suffix
    return _signed(start, _SIGNATURES) or _format_named(suffix) or _signed(start, _WEAK_SIGNATURES)


def _reader(path: Path, settings: Settings) -> tuple[ModuleType, Settings]:
    path.stat()
    if not path.is_file():
        raise FileError(f"{path}: not a regular file")
    name = format_of(path, settings)
    if settings.format is None and path.suffix[1:].lower() in _PICKLE_SUFFIXES:
        raise FileError(f"{path}: pickles are never loaded; save it as .npy or .safetensors")
    if name is None:
        raise InputError(
            f"{path}: its name does not tell its format; give one of {', '.join(FORMATS)}, "
            f"as with {settings.spell('format', 'csv')}"
        )
    module = _MODULE_OF_FORMAT[name]
    if path.suffix.lower() in _COMPRESSED_SUFFIXES and module not in _TEXT_MODULES:
        raise FileError(f"{path}: only text is read compressed; unpack this file first")
    if settings.footer and module not in (*_TEXT_MODULES, "arrow"):
        raise InputError(f"{path}: only a table has a footer")
    return importlib.import_module(f"{__package__}.{module}"), replace(settings, format=name)


def _format_named(name: str) -> str | None:
    name = name.lower().removeprefix(".")
    return name if name in _MODULE_OF_FORMAT else _OTHER_SUFFIXES.get(name)


def _signed(start: bytes, signatures: dict[bytes, str]) -> str | None:
    return next((name for mark, name in signatures.items() if start.startswith(mark)), None)


def _with_dtype_as_asked(source: Source, dtype: str) -> Source:
    if dtype == STORED and source.stored in DTYPES:
        dtype = str(source.stored)
    if source.bits is not None:
        dtype = BIT
    return source if dtype in (FLOAT32, STORED) else replace(source, dtype=numpy_dtype(dtype))


def _with_keys_as_asked(source: Source, settings: Settings) -> Source:
    id_type = None if settings.ids_from == NONE else source.id_type
    label_type = None if settings.labels_from == NONE else source.label_type
    if settings.text_keys:
        id_type, label_type = id_type and str, label_type and str

    def parts(step: int) -> Iterator[Part]:
        for vectors, ids, labels, metadata in source.parts(step):
            ids = as_type(ids, id_type) if id_type else None
            yield Part(vectors, ids, as_type(labels, label_type) if label_type else None, metadata)

    kept = {"vectors": True, "ids": id_type, "labels": label_type}
    origins = {role: origin for role, origin in source.origins.items() if kept[role]}
    return replace(source, parts=parts, id_type=id_type, label_type=label_type, origins=origins)
