"""Redis: queues, replies and heartbeats. Nothing here has to survive a wipe."""

import sys
from importlib import import_module
from types import ModuleType


def _import_redis() -> None:
    """It would import PyJWT and cryptography, at 70 ms and 8 MB, for a login that we never use."""
    if "jwt" not in sys.modules:
        sys.modules["jwt"] = later = ModuleType("jwt")
        try:
            import_module("redis")
        finally:
            del sys.modules["jwt"]
        vars(later)["__getattr__"] = lambda name: getattr(import_module("jwt"), name)


_import_redis()
