"""Output files that appear whole or not at all."""

import functools
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_ACCESS_LIST = "system.posix_acl_access"


@contextmanager
def whole_file(path: Path, sources: Iterable[Path | None] = ()) -> Iterator[BinaryIO]:
    """A stream whose bytes replace the file at `path`, if the block ends without an exception.

    The new file is open to nobody to whom one of the `sources` of its contents is not.
    """
    if path.exists() and not path.is_file():
        # A device or a named pipe must be written to, not replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    # Beside the target, since a rename is atomic only within a file system.
    partial = target.with_name(f".truenear-{secrets.token_hex(8)}.partial")
    is_new, mode = not target.exists(), allowed_mode(target, sources)
    try:
        # Made no more open than it will be, since a descriptor outlasts a change of mode.
        opener = functools.partial(os.open, mode=mode & 0o666 if is_new else 0o600)
        with open(partial, "xb", opener=opener) as stream:
            if not is_new:
                partial.chmod(target.stat().st_mode & mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def allowed_mode(path: Path, sources: Iterable[Path | None]) -> int:
    """The permissions that a new file at `path` may have, if it is made from these files."""
    if sys.platform == "win32":  # A new file takes the access list of its folder.
        return 0o777
    group, folder = os.getegid(), path.parent
    if folder.is_dir() and folder.stat().st_mode & stat.S_ISGID:
        group = folder.stat().st_gid
    mode = 0o777
    for each in (each for each in sources if each is not None and each.is_file()):
        # Under an access list, the mode shows the most that anyone may do, not what a group may.
        if sys.platform == "linux":
            with suppress(OSError):
                mode &= 0o700 if _ACCESS_LIST in os.listxattr(each) else 0o777
        source = each.stat()
        # To a file of another group, the new file's group are others.
        mode &= 0o700 | (
            source.st_mode if source.st_gid == group else (source.st_mode & 0o7) * 0o11
        )
    return mode
