"""Finds a file's format, and hands the file to the module that reads it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import cast

from truenear._core import DefaultFloats
from truenear._dtypes import BIT, DTYPES, FLOAT32, numpy_dtype
from truenear._errors import InputError
from truenear._readers.file import File, naming
from truenear._readers.gallery_file import open_gallery
from truenear._readers.settings import NONE, STORED, Settings
from truenear._readers.source import Source
from truenear._readers.survey import Survey
from truenear._readers.table import Table

# A format's name is also a suffix that stands for it.
_MODULE_OF_FORMAT = {
    **dict.fromkeys(("npy", "npz"), "numpy_files"),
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
_KEYLESS_MODULES = ("flat", "faiss_index", "gallery_file")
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
            file = _with_format(File(path, settings, stack))
            is_gallery = file.settings.format == "tn"
            source = open_gallery(file) if is_gallery else Survey(_table(file)).source()
        yield _as_asked(source, settings)


@contextmanager
def open_key_file(path: Path, settings: Settings) -> Iterator[Table]:
    with ExitStack() as stack, naming(path):
        file = _with_format(File(path, settings, stack))
        if _MODULE_OF_FORMAT[name := str(file.settings.format)] in _KEYLESS_MODULES:
            raise file.refusal(f"ids and labels cannot be taken from a {name} file")
        yield _table(file)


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


def _with_format(file: File) -> File:
    path, settings = file.path, file.settings
    path.stat()
    if not path.is_file():
        raise file.fault("not a regular file")
    if settings.format is None and path.suffix[1:].lower() in _PICKLE_SUFFIXES:
        raise file.fault("pickles are never loaded; save it as .npy or .safetensors")
    if (name := format_of(path, settings)) is None:
        advice = f"give one of {', '.join(FORMATS)}, as with {file.spell('format', 'csv')}"
        raise file.refusal(f"its name does not tell its format; {advice}")
    module = _MODULE_OF_FORMAT[name]
    if path.suffix.lower() in _COMPRESSED_SUFFIXES and module not in _TEXT_MODULES:
        raise file.fault("only text is read compressed; unpack this file first")
    if settings.footer and module not in (*_TEXT_MODULES, "arrow"):
        raise file.refusal("only a table has a footer")
    return file.with_settings(format=name)


def _table(file: File) -> Table:
    # Not sooner, as some of them wait for pyarrow.
    module = import_module(f"{__package__}.{_MODULE_OF_FORMAT[str(file.settings.format)]}")
    return cast(Table, module.open_table(file))


def _format_named(name: str) -> str | None:
    name = name.lower().removeprefix(".")
    return name if name in _MODULE_OF_FORMAT else _OTHER_SUFFIXES.get(name)


def _signed(start: bytes, signatures: dict[bytes, str]) -> str | None:
    return next((name for mark, name in signatures.items() if start.startswith(mark)), None)


def _as_asked(source: Source, settings: Settings) -> Source:
    name = source.stored if settings.dtype == STORED and source.stored in DTYPES else settings.dtype
    name = name if source.bits is None else BIT
    dtype = source.dtype if name in (FLOAT32, STORED) else numpy_dtype(name)
    id_type = None if settings.ids_from == NONE else source.id_type
    label_type = None if settings.labels_from == NONE else source.label_type
    if settings.text_keys:
        id_type, label_type = id_type and str, label_type and str
    kept = {"vectors": True, "ids": id_type, "labels": label_type}
    origins = {role: origin for role, origin in source.origins.items() if kept[role]}
    return replace(source, dtype=dtype, id_type=id_type, label_type=label_type, origins=origins)
