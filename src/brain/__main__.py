"""The `brain` command."""

import gc
import io
import os
import sys


def main() -> None:
    gc.set_threshold(100_000)  # Importing makes no garbage. `run` lowers it again.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from brain.hooks import main as hook  # Without click: this runs on every edit.

        status = hook.main(sys.argv[2:])
        sys.stdout.flush()
        os._exit(status)  # Taking the interpreter apart would add a tenth to the hook's time.
    _set_up_text()
    from brain.cli.root import brain

    try:
        brain(prog_name="brain")
    finally:
        gc.freeze()  # Python's last collections would add a sixth to a short command's time.


def _set_up_text() -> None:
    """Paths and arguments keep every character. Output gets substitutes for those it lacks."""
    if sys.getfilesystemencoding() == "ascii":
        # Python can then name no other file, and takes its UTF-8 mode only when it starts.
        os.environ.setdefault("PYTHONIOENCODING", "ascii")
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


if __name__ == "__main__":
    main()
