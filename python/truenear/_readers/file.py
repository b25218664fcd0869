"""A file that is being read, and the errors that name it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from truenear._errors import Error, FileError, InputError, OutOfMemoryError, explained
from truenear._readers.settings import Settings


@dataclass(frozen=True)
class File:
    path: Path
    settings: Settings
    # Closes what its reader opens.
    stack: ExitStack = field(default_factory=ExitStack)

    def open(self) -> IO[bytes]:
        return self.stack.enter_context(self.path.open("rb"))

    def with_settings(self, **changes: Any) -> "File":
        return replace(self, settings=replace(self.settings, **changes))

    def spell(self, setting: str, value: object) -> str:
        return self.settings.spell(setting, value)

    def fault(self, problem: str, place: str = "") -> FileError:
        """For a damaged file. A place is like "line 7"."""
        return FileError(f"{self.path}{place and ', '}{place}: {problem}")

    def refusal(self, problem: str, place: str = "") -> InputError:
        """For a sound file that is ambiguous, or does not hold what is wanted."""
        return InputError(str(self.fault(problem, place)))

    def no_vectors(self) -> FileError:
        return self.fault("found no vectors in the file")

    def refuse_choices(self) -> None:
        """For a format that has no columns or arrays to choose among."""
        if self.settings.chooses_fields:
            raise self.refusal("this format has no columns or arrays to choose from")

    @contextmanager
    def decoding(self, format_name: str, *faults: type[Exception]) -> Iterator[None]:
        """Turns what a format's library raises for a bad file into a `FileError`."""
        try:
            yield
        except (Error, MemoryError):
            raise
        except faults as error:
            detail = " ".join(str(error).split()) or type(error).__name__
            problem = f"the file is damaged, cut short or not {format_name} ({detail})"
            raise self.fault(problem) from error


class RowError(Exception):
    """What is wrong with a row of a batch. Whoever knows the batch's place in the file names it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Makes the system's failures name the file."""
    try:
        yield
    except Error:
        raise
    except MemoryError as error:
        raise OutOfMemoryError(f"{path}: out of memory while reading") from error
    except OSError as error:
        raise explained(path, error) from error
