"""The first audit of an export on a machine, which compiles its kernels, against the second.

python -m benchmarks.first_run

The files are the demo's. They are small, so that compiling weighs as much as it ever does.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import print_heading, print_row, run_offchart

AUDIT = "audit train.csv --test test.csv --recs top200.csv -o audit.html"
TARGET, RUNS = 1.5, 3


def first_and_second(command: list[str], folder: Path) -> list[float]:
    """Return the CPU seconds of two runs that start from an empty cache of kernels."""
    with TemporaryDirectory() as cache:
        return [run_offchart(command, folder, NUMBA_CACHE_DIR=cache).cpu for _ in range(2)]


def main() -> None:
    print_heading("Command", "First, CPU s", "Second, CPU s", "Ratio", "Target")
    with TemporaryDirectory() as scratch:
        run_offchart(["demo"], Path(scratch))
        for flags in [], ["--no-experiments"]:
            folder = Path(scratch, "offchart-demo")
            runs = [first_and_second([*AUDIT.split(), *flags], folder) for _ in range(RUNS)]
            first, second = map(median, zip(*runs, strict=True))
            verdict = f"{TARGET}, {'met' if first / second <= TARGET else 'missed'}"
            name = " ".join(["audit --recs", *flags])
            print_row(
                f"`{name}`", f"{first:.1f}", f"{second:.1f}", f"{first / second:.2f}", verdict
            )


if __name__ == "__main__":
    main()
