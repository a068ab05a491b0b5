"""Time `sddr table` on many runs, serially and in parallel, and watch its memory.

    python benchmarks/grid.py [--runs 100] [--jobs 2] [--method auto]

Each run is a copy of the demo chain. Memory is the peak of the largest process.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sddr_chains import demo


def measure(sources: list[Path], jobs: int, method: str) -> tuple[float, bytes]:
    """Print one whole command's time and memory; return its time and its table."""
    test = ["--at", "w=-1", "wa=0", "--method", method, "--format", "csv", "--jobs", str(jobs)]
    command = [sys.executable, "-m", "sddr_chains", "table", *sources, *test]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        table = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("sddr table failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cost = f"{seconds:6.1f} s, {usage.ru_utime + usage.ru_stime:6.1f} s of CPU, {megabytes:4.0f} MB"
    print(f"{len(sources):5} runs, {jobs} job(s): {cost}", flush=True)
    return seconds, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, f"run{number}", demo.ROOT.name) for number in range(options.runs)]
        for source in sources:
            shutil.copytree(demo.ROOT.parent, source.parent)
        for jobs in (1, options.jobs):
            measure(sources[: max(2, options.runs // 10)], jobs, options.method)
        serial, expected = measure(sources, 1, options.method)
        parallel, table = measure(sources, options.jobs, options.method)
    print(f"parallel / serial = {parallel / serial:.2f}; same digits: {table == expected}")


if __name__ == "__main__":
    main()
