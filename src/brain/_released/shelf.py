"""`brain.workers.embedding.shelf` is now `brain.workers.embedding.loaded_models`."""

from brain.workers.embedding.loaded_models import LoadedModels, log

__all__ = ["Shelf", "log"]


class Shelf(LoadedModels):
    keep_stocked = LoadedModels.keep_loaded
