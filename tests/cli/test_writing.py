"""No command loses an input, and a write that fails says so in one line."""

import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

import offchart as oc
from offchart._base.files import atomic, scratch_folder

LOG = "user,item\nu1,a\nu2,a\nu3,b\nu3,c\nu4,b\n"
TEST = "user,item\nu1,b\nu1,c\nu2,b\nu2,c\n"
EXPORT = "user,item,score\nu1,b,0.9\nu1,c,0.89\nu2,b,0.9\nu2,c,0.1\n"
FILES = {
    **dict.fromkeys(["l.csv", "d/l.csv", "p/train.csv", "report.html", "charts/a.svg"], LOG),
    **dict.fromkeys(["r.csv", "dt=1/r.csv", "q/policy.csv"], EXPORT),
    "test.csv": TEST,
}
WRITE = "recommend", "l.csv", "--model", "popular", "-o"


@pytest.fixture
def files(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "recommend l.csv --model popular -o d/../l.csv",
        "recommend l.csv --model popular -o link.csv",
        "recommend d/*.csv --model popular -o d/l.csv",
        "recommend d --model popular -o d/l.csv",
        "recommend l.csv --recs x=dt=1/r.csv -o dt=1/r.csv",
        "recommend l.csv --recs x=~/r.csv -o r.csv",
        "recommend l.csv --recs x=r*.csv -o r.csv",
        "recommend l.csv --model item-knn:neighbors=r.csv -o r.csv",
        "split p/train.csv -o p",
        "split p/*.csv -o p",
        "neighbors l.csv --report l.csv",
        "audit report.html",
        "tail charts --charts charts",
        "tune l.csv --test test.csv --recs q/policy.csv -n 1 -o q",
    ],
)
def test_an_output_that_is_an_input_is_refused_and_nothing_is_written(cli, files, line):
    Path("link.csv").symlink_to("l.csv")
    before = contents()
    said = cli(*line.split(), status=2).stderr
    assert "is an input too" in said or "would be a part of the input" in said
    assert contents() == before


def test_a_folder_may_hold_both_inputs_and_outputs(cli, files):
    for _ in range(2):
        cli("split", "d/l.csv", "-o", "d")
    assert Path("d/l.csv").read_text() == LOG


def test_python_keeps_the_log_of_a_split_too(files):
    with pytest.raises(oc.InputError, match="is an input too"):
        oc.write_split("p/train.csv", "p")


def test_a_file_keeps_its_permissions_and_a_link_its_target(cli, files):
    Path("test.csv").chmod(0o600)
    Path("link.tsv").symlink_to("test.csv")
    cli(*WRITE, "link.tsv")
    assert Path("link.tsv").is_symlink()
    assert Path("test.csv").read_text().startswith("user\titem\trank")
    assert stat.S_IMODE(Path("test.csv").stat().st_mode) == 0o600


def test_a_named_pipe_is_written_to_and_not_replaced(cli, files):
    os.mkfifo("pipe.csv")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe.csv").read_text()))
    reader.daemon = True
    reader.start()
    cli(*WRITE, "pipe.csv")
    reader.join(10)
    assert Path("pipe.csv").is_fifo()
    assert received[0].startswith("user,item,rank")


def test_a_name_that_is_too_long_is_one_line(cli, files):
    name = "x" * 300 + ".csv"
    assert (
        cli(*WRITE, name, status=2).stderr == f"Error: Cannot write {name}: File name too long.\n"
    )


@pytest.mark.skipif(os.geteuid() == 0, reason="root may enter any folder")
def test_a_closed_folder_is_one_line(cli, files):
    Path("closed").mkdir(0)
    assert "permission denied" in cli(*WRITE, "closed/o.csv", status=2).stderr


# Several commands run in one process, whose files may not grow past a limit.
WITH_NO_ROOM = """
import resource, sys
from offchart._cli.app import app
for line in sys.argv[1:]:
    limit, *words = line.split()
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), resource.RLIM_INFINITY))
    try:
        app(words)
    except SystemExit as end:
        print("status", end.code, file=sys.stderr)
"""


@pytest.mark.slow
def test_a_full_disk_is_one_line_that_names_the_file(files):
    names = "o.csv", "o.csv.gz", "o.jsonl", "o.parquet", "o.xlsx"
    lines = [f"{1024 * name.endswith('xlsx')} {' '.join(WRITE)} {name}" for name in names]
    lines += ["0 split l.csv -o parts", "0 tail l.csv --json"]
    before = contents()
    with Path("printed.txt").open("w") as printed:
        arguments = [sys.executable, "-c", WITH_NO_ROOM, *lines]
        run = subprocess.run(arguments, stdout=printed, stderr=subprocess.PIPE, text=True)
    said = [line for line in run.stderr.splitlines() if not line.startswith(("Warn", "Compiling"))]
    assert said == [
        line
        for name in (*names, "parts/train.csv", "the output")
        for line in (f"Error: Cannot write {name}: File too large.", "status 2")
    ]
    assert contents() == before | {Path("printed.txt"): b""}


def test_a_failed_temporary_file_names_the_temporary_folder():
    with pytest.raises(oc.InputError, match="TMPDIR") as caught, scratch_folder() as folder:
        (folder / "no" / "file").write_text("")
    assert tempfile.gettempdir() in str(caught.value)


def test_sigterm_removes_drafts_and_temporary_files(cli, files, monkeypatch):
    folders = []

    def job(*inputs, **options):
        with scratch_folder() as scratch, atomic("o.csv") as draft:
            folders.append(scratch)
            draft.write_text("half")
            signal.raise_signal(signal.SIGTERM)

    usual, before = signal.getsignal(signal.SIGTERM), contents()
    monkeypatch.setattr(oc, "recommend", job)
    cli(*WRITE, "o.csv", status=143)
    assert (contents(), folders[0].exists()) == (before, False)
    assert signal.getsignal(signal.SIGTERM) == usual
