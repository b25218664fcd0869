"""Passes the library's messages to the logger "truenear"."""

import atexit
import logging
import os
import sys

from truenear import _core
from truenear._text import printable

# Both are indexed by tn_log_level.
_NAMES = ("off", "error", "warn", "info", "debug")
_LEVELS = (logging.CRITICAL + 1, logging.ERROR, logging.WARNING, logging.INFO, logging.DEBUG)

_logger = logging.getLogger("truenear")


def start_logging() -> None:
    if os.environ.get("TRUENEAR_LOG") and _logger.level == logging.NOTSET:
        _logger.setLevel(_LEVELS[_core.log_level()])
    _core.start_logging(_receive)
    atexit.register(_stop_logging)


def _receive(level: int, message: str) -> None:
    if not _logger.isEnabledFor(_LEVELS[level]):
        return
    if _logger.hasHandlers():
        _logger.log(_LEVELS[level], message)
    elif sys.stderr is not None:
        # logging.lastResort drops all below a warning, and a handler of our own would repeat
        # each message once the application sets logging up.
        sys.stderr.write(f"truenear: {_NAMES[level]}: {printable(message)}\n")


def _stop_logging() -> None:
    """From here on, the library writes to standard error what the logger would have shown."""
    _core.stop_logging(sum(map(_logger.isEnabledFor, _LEVELS[1:])))
