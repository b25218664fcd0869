"""Makes `import faiss` give this package."""

import importlib
import logging
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

_PACKAGE = "truenear.faiss"
# FAISS's names come from these of its modules, and its pickles say so.
SYNONYMS = frozenset(
    ["loader", "swigfaiss", "array_conversions", "extra_wrappers", "gpu_wrappers"]
    + [f"swigfaiss_{build}" for build in ("avx2", "avx512", "avx512_spr", "sve")]
)


def install() -> None:
    """From now on, `import faiss` in this process gives `truenear.faiss`.

    Call it before importing the libraries that use FAISS. A module that has already imported FAISS
    itself keeps it, and its indexes do not mix with these.
    """
    package, before = sys.modules[_PACKAGE], sys.modules.get("faiss")
    if before is not package:
        if before is not None:
            logging.getLogger("truenear").warning(
                "FAISS was imported before truenear.faiss.install(), "
                "and the modules that imported it keep using it"
            )
        for name in list(sys.modules):
            if name.startswith("faiss."):
                del sys.modules[name]
        sys.modules["faiss"] = package
    if _ALIASES not in sys.meta_path:
        sys.meta_path.insert(0, _ALIASES)


class _Aliases(MetaPathFinder, Loader):
    """Answers for `faiss` and its submodules with ours, so that none is run a second time."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] == "faiss" and find_spec(_our_name(fullname)):
            return ModuleSpec(fullname, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever it then finds in sys.modules.
        sys.modules[module.__name__] = importlib.import_module(_our_name(module.__name__))


def _our_name(name: str) -> str:
    return _PACKAGE if name.removeprefix("faiss.") in SYNONYMS else f"truenear.{name}"


_ALIASES = _Aliases()
