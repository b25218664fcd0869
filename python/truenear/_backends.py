"""The back ends that this installation finds on this machine."""

from dataclasses import dataclass

from truenear import _core


@dataclass(frozen=True)
class DeviceInfo:
    """A device of a back end.

    Attributes:
        name: What to pass as `backend`, such as "cuda:1".
        description: Such as the model.
        memory_bytes: Its own memory; 0 if it uses the host's.
        reason: Why it cannot be used; None if it can.
    """

    name: str
    description: str
    memory_bytes: int
    reason: str | None


@dataclass(frozen=True)
class BackendInfo:
    """A back end, usable or not.

    Attributes:
        name: What to pass as `backend`.
        available: Whether at least one of its devices can be used.
        reason: Why not; None if it is available.
        remedy: What to do about it; None if it is available.
        devices: The devices that it found.
        path: The file of the plug-in; None for a built-in back end.
    """

    name: str
    available: bool
    reason: str | None
    remedy: str | None
    devices: tuple[DeviceInfo, ...]
    path: str | None


def backends() -> list[BackendInfo]:
    """The built-in back ends, then the plug-ins by name. This opens and checks every plug-in.

    Asking a gallery for one that is unavailable raises `BackendError` with the reason.
    """
    return [
        BackendInfo(
            name, available, reason, remedy, tuple(DeviceInfo(*each) for each in devices), path
        )
        for name, available, reason, remedy, devices, path in _core.backends()
    ]
