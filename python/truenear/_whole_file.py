"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace the file at `path`, if the block ends without an exception."""
    if path.exists() and not path.is_file():
        # A device or a named pipe must be written to, not replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    # Beside the target, since a rename is atomic only within a file system.
    partial = target.with_name(f".truenear-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
