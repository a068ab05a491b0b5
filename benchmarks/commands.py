"""Time whole `sddr` processes beside a script in which GetDist gives one density.

    python benchmarks/commands.py                         # every format, 4 × 50,000 rows × 98
    python benchmarks/commands.py cosmomc --features      # and every other command
    python benchmarks/commands.py cosmomc --rows 500000   # 3 GB

Each time is the best of several. Memory is the process's peak.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
SDDR = [sys.executable, "-m", "sddr_chains"]
FORMATS = ["cosmomc", "cobaya", "cosmosis", "montepython", "polychord"]
GETDIST = """
import sys, getdist
density = getdist.loadMCSamples(sys.argv[1], no_cache=True).get1DDensity("p1")
density.normalize()
print(density.Prob(1.0))
"""
FEATURES = {
    "info": "info {}",
    "ratio, two parameters": "ratio {} p1=1 p2=1",
    "ratio, kde": "ratio {} p1=1 --method kde",
    "ratio, expression": "ratio {} p1+p2=1",
    "ratio, new prior": "ratio {} p1=1 --new-prior p1=normal(0,2)",
    "ratio, base prior": "ratio {} p1=1 --base-prior p2=uniform(-2,2)",
    "ratio, with figure": "ratio {} p1=1 --plot ratio.pdf",
    "region": "region {} p1>1",
    "sensitivity": "sensitivity {} p1=1",
    "table of four": "table {0} {0} {0} {0} --at p1=1",
}


def measure(command: list[str], folder: str, repeats: int) -> str:
    """Seconds and peak megabytes, as table cells."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            raise SystemExit(f"Failed: {command}")
    return f"{min(times):.2f} | {usage.ru_maxrss / 1024:.0f}"


def jobs(format: str, path: str, options: argparse.Namespace) -> dict[str, list[str]]:
    stated = ["--prior", "p1=uniform(-10,10)"] if format == "polychord" else []
    found = {f"ratio, {z}σ out": [*SDDR, "ratio", path, f"p1={z}", *stated] for z in (1, 4)}
    if format in ("cosmomc", "cobaya") and not options.no_peer:
        found["GetDist"] = [sys.executable, "-c", GETDIST, path]
    if options.features:
        found |= {name: [*SDDR, *text.format(path).split()] for name, text in FEATURES.items()}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--rows", type=int, default=50_000, help="in each of four chains")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--features", action="store_true")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    print("| Input | Work | Seconds | Peak MB |\n|---|---|---|---|")
    starts = {"sddr --help": [*SDDR, "--help"]} | {
        f"import {name}": [sys.executable, "-c", f"import {name}"]
        for name in ("sddr_chains", "getdist")
    }
    for name, command in starts.items():
        print(f"| | `{name}` | {measure(command, '.', options.repeats)} |", flush=True)
    for format in options.formats:
        with tempfile.TemporaryDirectory() as folder:
            # In another process, whose memory the measured ones would otherwise start from.
            writer = [
                sys.executable,
                HERE / "fake_runs.py",
                format,
                folder,
                f"--rows={options.rows}",
            ]
            path = subprocess.check_output(writer, text=True).strip()
            size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
            for name, command in jobs(format, path, options).items():
                cells = measure(command, folder, options.repeats)
                print(f"| {format}, {size:.0f} MB | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
