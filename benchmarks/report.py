"""The size of the report of a large catalogue, and how long Chromium takes to open it.

python -m benchmarks.report [ITEMS]

The log is simulated. The peer is the same report of 2,000 items. "Open" means that the first screen
is painted and the search box answers. It needs Chromium and the packages of the `test` group.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import offchart as oc
from tests.browsers import chromium

_SMALL, _RUNS = 2_000, 3


def write_report(items: int, path: Path) -> None:
    """Audit simulated lists, over a catalogue in which every item has a name and an artist."""
    random, users = np.random.default_rng(0), max(items // 20, 200)

    def skewed(size: int) -> np.ndarray:
        return (items ** random.random(size)).astype(int) - 1

    picks = np.r_[np.arange(items), skewed(3 * items)]
    train = pa.table({"user": random.integers(users, size=len(picks)), "item": picks})
    lists = {"user": np.arange(users).repeat(10), "item": skewed(10 * users)}
    test = pa.table({"user": np.arange(users).repeat(3), "item": skewed(3 * users)})
    letters = np.array(list("aeioubdklmnrst"))
    words = np.array(["".join(random.choice(letters, 6)) for _ in range(5_000)])
    names = [" ".join(three) for three in random.choice(words, (items, 3))]
    artists = [f"artist {item // 10}" for item in range(items)]
    table = pa.table({"item": np.arange(items), "name": names, "artist": artists})
    recs = pa.table(lists | {"score": random.random(10 * users)})
    oc.report(oc.audit(train, {"live": recs}, test=test, items=table, by="artist")).write(path)


def main(items: int = 400_000) -> None:
    print("| Items | MB | Open, s | Against the small one | Charts too, s | First search, s |")
    print("|---|---|---|---|---|---|")
    small = None
    with TemporaryDirectory() as folder, chromium() as browser:
        for size in _SMALL, items:
            write_report(size, path := Path(folder, f"{size}.html"))
            runs = [_time(browser.new_page(), path) for _ in range(_RUNS)]
            opened, drawn, searched = np.median(runs, axis=0)
            small = small or opened
            print(
                f"| {size:,} | {path.stat().st_size / 1e6:.2f} | {opened:.2f} | "
                f"{opened / small:.1f}x | {drawn:.2f} | {searched:.2f} |"
            )


def _time(page, path: Path) -> tuple[float, float, float]:
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".lookup[data-query]")
    opened = time.perf_counter()
    page.wait_for_selector(".chart:not([data-drawn])", state="detached")
    drawn = time.perf_counter()
    page.fill("input[type=search]", "artist 17")
    page.wait_for_selector('.lookup[data-query="artist 17"]')
    searched = time.perf_counter()
    page.close()
    return opened - start, drawn - start, searched - drawn


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
