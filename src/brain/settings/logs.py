"""Logs go to standard error, since standard output may be carrying MCP."""

import logging
import sys
import traceback


def configure(level: str) -> None:
    logging.basicConfig(
        stream=sys.stderr,
        level=logging.WARNING,  # arq and others log payloads at INFO, and those hold memories.
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
        datefmt="%Y-%m-%dT%H:%M:%S%z",
    )
    logging.getLogger("brain").setLevel(level.upper())


def log_failure(action: str, error: BaseException) -> None:
    """Log where it failed but not the message, which may quote a memory."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("brain").error("%s failed with %s\n%s", action, type(error).__name__, frames)
