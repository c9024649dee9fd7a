"""The commands that make files to start from: `demo` and `split`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import offchart as oc
from offchart._base.words import counted
from offchart._cli import options
from offchart._cli.console import say, show_notes
from offchart._cli.options import Json, Running, Seed
from offchart._cli.output import announce, present, print_json


def demo(
    running: Running,
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", help="Where to write the report and files.")
    ] = Path("offchart-demo"),
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Audit a simulated music catalogue, and write its files to try the other commands on."""
    with running.workers():
        present(oc.demo(output, seed=seed), as_json=as_json)
    announce(f"Wrote {output / 'report.html'}, and beside it the simulated files.", as_json=as_json)


def split(
    log: options.Log,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="For train and test.")],
    reading: options.ReadingFlags,
    by: Annotated[
        Literal["random", "time"] | None,
        Option(help="What to hold out. Default: by time, if the log has times."),
    ] = None,
    test_share: Annotated[str, Option(metavar="SHARE", help="The share to hold out.")] = "20%",
    at: Annotated[
        str | None, Option(metavar="DATE", help="Or hold out every row from this date on.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    threads: options.Threads = None,
) -> None:
    """Write a log's rows to a train and a test file."""
    with options.Running(threads).workers():
        written = oc.write_split(
            log, output, by=by, test_share=test_share, at=at, seed=seed, reading=reading.options()
        )
    show_notes(written.notes)
    say(f"Wrote {counted(written.train_rows, 'row')} to {written.train}")
    say(f"Wrote {counted(written.test_rows, 'row')} to {written.test}")
    if as_json:
        print_json(written)
