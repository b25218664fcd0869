"""`truenear backends`."""

from collections.abc import Iterator

from rich.filesize import decimal

import truenear
from truenear import BackendInfo, DeviceInfo
from truenear.cli import options
from truenear.cli.destination import open_destination
from truenear.cli.formats import WRITERS, Format, Record, default_format

_COLUMNS = ("name", "available", "devices", "reason", "remedy", "path")
# Reasons and paths are too long to stand side by side on a terminal.
_TABLE_COLUMNS = ("name", "available", "details")


def backends(output_format: options.FormatOption = None) -> None:
    """List the back ends with their devices, or with why they cannot be used."""
    output_format = output_format or default_format()
    found = truenear.backends()
    with open_destination(None) as stream:
        writer = WRITERS[output_format]
        if output_format is Format.TABLE:
            writer(stream, _TABLE_COLUMNS).write(line for each in found for line in _lines(each))
        else:
            writer(stream, _COLUMNS).write(map(_record, found))


def _record(backend: BackendInfo) -> Record:
    devices = "; ".join(map(_describe, backend.devices)) or None
    return (backend.name, backend.available, devices, backend.reason, backend.remedy, backend.path)


def _lines(backend: BackendInfo) -> Iterator[Record]:
    notes = {"reason": backend.reason, "remedy": backend.remedy, "file": backend.path}
    details = [_describe(device) for device in backend.devices]
    details += [f"{title}: {note}" for title, note in notes.items() if note]
    first, *others = details or [""]
    yield (backend.name, "yes" if backend.available else "no", first)
    for detail in others:
        yield (None, None, detail)


def _describe(device: DeviceInfo) -> str:
    memory = f", {decimal(device.memory_bytes)}" if device.memory_bytes else ""
    fault = f" (unusable: {device.reason})" if device.reason else ""
    return f"{device.name}: {device.description}{memory}{fault}"
