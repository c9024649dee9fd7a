"""Outputs that would spoil something, and what a run that is stopped leaves behind."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import offchart as oc

COUNTS = "item,count\na,9\nb,4\nc,1\n"
# A command that holds users' lists in a temporary folder until it is stopped.
HOLDER = """
import sys
from offchart._base.files import scratch_folder
from offchart._cli.command import command
from offchart._cli.help import Page, group

app = group()

@app.command(cls=Page)
@command
def hold() -> None:
    with scratch_folder() as folder:
        (folder / "lists").write_text("u1,i1")
        print(flush=True)
        sys.stdin.read()

app([])
"""


@pytest.mark.parametrize(
    "line",
    [
        "audit log.csv --groups same.csv -o ./same.csv",
        "tune log.csv --groups p/policy.csv -o p",
        "tune log.csv --groups policy/policy.csv",
        "neighbors log.csv -o same.csv --report same.csv",
        "tail log.csv -o out.html --charts out.html/charts",
    ],
)
def test_outputs_that_collide_are_refused_before_any_input_is_read(cli, line):
    assert "would both write" in cli(*line.split(), status=2).stderr


@pytest.mark.parametrize("table", ["parts", "parts/*.csv", "par*"])
def test_an_output_may_not_become_a_part_of_an_input(cli, table):
    Path("parts").mkdir()
    Path("parts/1.csv").write_text(COUNTS)
    assert "part of the input" in cli("tail", table, "-o", "parts/out.csv", status=2).stderr
    assert os.listdir("parts") == ["1.csv"]  # noqa: PTH208


def test_an_output_may_lie_beside_a_patterns_files(cli):
    Path("1.csv").write_text(COUNTS)
    cli("tail", "*.csv", "-o", "tail.json")
    assert Path("tail.json").exists()


def test_a_read_only_output_is_kept(cli):
    Path("counts.csv").write_text(COUNTS)
    Path("kept.json").write_text("mine")
    Path("kept.json").chmod(0o444)
    assert "read-only" in cli("tail", "counts.csv", "-o", "kept.json", status=2).stderr
    with pytest.raises(oc.InputError, match="read-only"):
        oc.tail("counts.csv").write("kept.json")
    assert Path("kept.json").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_runs_temporary_files_are_removed(cli, tmp_path, monkeypatch, number):
    temporary = tmp_path / "tmp"
    (temporary / "offchart-demo").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    Path("counts.csv").write_text(COUNTS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    as_in_a_terminal = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    with subprocess.Popen([sys.executable, "-c", as_in_a_terminal + HOLDER], **pipes) as run:
        run.stdout.readline()
        cli("tail", "counts.csv")
        assert list(temporary.rglob("lists")), "a living run keeps its files"
        run.send_signal(number)
        run.wait(60)
    if number == signal.SIGKILL:
        cli("tail", "counts.csv")
    else:
        assert run.returncode == 128 + number
    assert [each.name for each in temporary.iterdir()] == ["offchart-demo"]
