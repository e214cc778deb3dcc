"""What the index of a checkout's code costs, for generated files of 30 lines."""

import argparse
import itertools
import random
import resource
import statistics
import string
import tempfile
from pathlib import Path

from benchmarks.locating import git
from benchmarks.measuring import report, timed_ms
from brain.core.locating import fusion, reports
from brain.schemas.history import FILES_IN_HISTORY, Votes
from brain.workspace.code_index import CodeIndex
from brain.workspace.worktrees import Tree

_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices(string.ascii_lowercase, k=7)) for _ in range(50_000)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def lines(count):
    return "\n".join(
        " ".join(_RANDOM.choices(_WORDS, cum_weights=_ZIPF, k=6)) for _ in range(count)
    )


def search(index, query):
    asked = reports.read(query)
    assert fusion.rank(asked, index.search(asked.asked, 1), Votes(), FILES_IN_HISTORY)


def measure(folder, files):
    git(folder, "init", "-q")
    for n in range(files):
        (folder / _WORDS[n // 50]).mkdir(exist_ok=True)
        (folder / _WORDS[n // 50] / f"{_WORDS[-n % len(_WORDS)]}.py").write_text(lines(30))
    git(folder, "add", ".")
    index = CodeIndex(Tree.at(folder))
    first_ms, repeat_ms = timed_ms(index.update), timed_ms(index.update)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    titles = [file.read_text()[:47] for file in itertools.islice(folder.glob("*/*.py"), 7)]
    searches_ms = [timed_ms(search, index, f"{title}\n{lines(20)}") for title in titles]
    return {
        **{"index_s": round(first_ms / 1000, 1), "repeat_s": round(repeat_ms / 1000, 2)},
        **{"search_p50_ms": round(statistics.median(searches_ms)), "peak_mb": peak_mb},
        "disk_mb": sum(file.stat().st_size for file in folder.glob(".git/brain/*")) // 2**20,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="*", default=[5000, 50_000])
    for files in parser.parse_args().files:
        with tempfile.TemporaryDirectory() as folder:
            report("code_index", files=files, **measure(Path(folder), files))


if __name__ == "__main__":
    main()
