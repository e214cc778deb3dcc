"""Keeps released import paths working. Nothing in brain itself uses them.

Each file here is imported under the path that its module had when it was released.
"""

import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

_OLD_PATHS = {
    "brain.core.merging",
    "brain.drafts",
    "brain.gateway.attendance",
    "brain.workers.embedding.shelf",
    "brain.workers.keeping",
    "brain.workers.recall.opinions",
}


class _Finder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        if name not in _OLD_PATHS:
            return None
        file = f"{__path__[0]}/{name.rpartition('.')[2]}.py"
        return ModuleSpec(name, SourceFileLoader(name, file), origin=file)


def serve_old_paths() -> None:
    sys.meta_path.append(_Finder)
