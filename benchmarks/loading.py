"""Time loading the columns that one test needs, beside GetDist, anesthetic or pandas.

    python benchmarks/loading.py                          # every format, 4 × 50,000 rows × 98
    python benchmarks/loading.py cosmomc --rows 500000    # 3 GB

Each measurement is the best of several in one fresh process, after its imports. Memory is that
process's peak.
"""

import argparse
import contextlib
import io
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from fake_runs import WRITERS, write_run

PEERS = {
    "cosmomc": "getdist",
    "cobaya": "getdist",
    "montepython": "getdist",
    "polychord": "anesthetic",
    "csv": "pandas",
}


def load_with(reader: str, path: Path, tested: str) -> None:
    if reader == "sddr":
        import sddr_chains

        sddr_chains.load(path)[tested]
    elif reader == "getdist":
        import getdist

        names = list(path.glob("*.paramnames"))  # MontePython's path is its folder
        getdist.loadMCSamples(str(names[0].with_suffix("") if names else path), no_cache=True)
    elif reader == "pandas":
        import pandas

        pandas.read_csv(path)
    else:
        import anesthetic

        anesthetic.read_chains(str(path))


def measure(reader: str, small: Path, path: Path, tested: str, repeats: int) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    times = []
    with contextlib.redirect_stdout(io.StringIO()):
        load_with(reader, small, tested)
        for _ in range(repeats):
            start = time.perf_counter()
            load_with(reader, path, tested)
            times.append(time.perf_counter() - start)
    # Not getrusage, whose peak starts from the parent process's.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return min(times), int(peak) / 1024


def in_fresh_process(*arguments: object) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("formats", nargs="*", default=list(WRITERS))
    parser.add_argument("--rows", type=int, default=50_000, help="in each of four chains")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    print(
        "| Format | MB | Seconds | MB/s | Peak MB | Peer | Its seconds | Its peak MB | Speed-up |"
    )
    print("|---" * 9 + "|")
    for format in options.formats:
        with tempfile.TemporaryDirectory() as folder:
            small = write_run(format, Path(folder, "small"), rows=2000)
            path = write_run(format, Path(folder, "large"), rows=options.rows)
            size = sum(file.stat().st_size for file in Path(folder, "large").iterdir()) / 1e6
            work = small, path, "p20", options.repeats
            seconds, peak = in_fresh_process("sddr", *work)
            cells = [
                format,
                f"{size:.0f}",
                f"{seconds:.2f}",
                f"{size / seconds:.0f}",
                f"{peak:.0f}",
            ]
            if format in PEERS and not options.no_peer:
                its_seconds, its_peak = in_fresh_process(PEERS[format], *work)
                cells += [PEERS[format], f"{its_seconds:.2f}", f"{its_peak:.0f}"]
                cells.append(f"{its_seconds / seconds:.1f}×")
            print("|", " | ".join([*cells, "", "", "", ""][:9]), "|", flush=True)


if __name__ == "__main__":
    main()
