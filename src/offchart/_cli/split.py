"""`offchart split`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from offchart._base.words import counted
from offchart._cli import options
from offchart._cli.console import say, show_notes
from offchart._cli.output import print_json


def split(
    log: options.Log,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="For train and test.")],
    reading: options.Reading,
    by: Annotated[
        Literal["random", "time"], Option(help="Hold out pairs of each user, or the latest pairs.")
    ] = "random",
    test_share: Annotated[str, Option(metavar="SHARE", help="The share to hold out.")] = "20%",
    seed: options.Seed = 0,
    as_json: options.Json = False,
    threads: options.Threads = None,
) -> None:
    """Write a log's rows to a train and a test file, keeping each pair on one side."""
    from offchart._core.holdout import check_split
    from offchart._core.records import provenance
    from offchart._core.written import WrittenSplit
    from offchart._inputs.log import LogFlags
    from offchart._prove.split.rows import split_rows
    from offchart._tables.writing import check_folder

    share = options.share_of("--test-share", test_share)
    check_split(by, share, seed)
    check_folder(output)
    flags = LogFlags(**asdict(reading))
    with options.Running(threads).workers():
        whole, files = split_rows(log, output, flags, by=by, test_share=share, seed=seed)
    show_notes(whole.notes)
    for path, rows in files.items():
        say(f"Wrote {counted(rows, 'row')} to {path}")
    if as_json:
        (train, train_rows), (test, test_rows) = files.items()
        written = WrittenSplit(
            notes=whole.notes,
            provenance=provenance({"log": whole.source}, seed=seed, by=by, test_share=share),
            train=str(train),
            train_rows=train_rows,
            test=str(test),
            test_rows=test_rows,
        )
        print_json(written)
