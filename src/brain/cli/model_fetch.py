"""A command's own download of the model, beside whatever else it is doing."""

import os
import threading
import time
from pathlib import Path
from typing import IO

from brain.models.manifest import Recipe
from brain.schemas.errors import BrainError
from brain.settings.patience import stretched

_NOTICED_S = stretched(5)
"""A worker that had failed to fetch the model has seen by then that it is there."""


class ModelFetch:
    """It has the caller's proxy and hub, which may have been mended since the stack started."""

    def __init__(self, model: Recipe, progress: IO[str] | None) -> None:
        self.failure: str | None = None
        self._news_until = float("inf")
        threading.Thread(target=self._fetch, args=(model, progress), daemon=True).start()

    @property
    def is_news(self) -> bool:
        """Whether it is under way or has just succeeded, so that a worker's failure may be past."""
        return time.monotonic() < self._news_until

    def _fetch(self, model: Recipe, progress: IO[str] | None) -> None:
        news_s = 0.0
        try:
            with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
                model.prepare(progress or nowhere)
            news_s = _NOTICED_S
        except (BrainError, OSError) as error:
            self.failure = str(error)
        finally:
            self._news_until = time.monotonic() + news_s
