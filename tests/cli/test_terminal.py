"""What all commands share: help pages, shares, and notes."""

import json
import shlex
from pathlib import Path

import pytest

from tests.logs import simulated_log
from tests.surface import commands


@pytest.fixture
def log(cli):
    simulated_log(200, 300, 2000).write("log.csv")
    return "log.csv"


@pytest.mark.parametrize("name", [name for name, _ in commands()])
def test_help_shows_no_python_type_for_an_option(cli, name):
    page = cli(*name.split()[1:], "--help").stdout
    assert not [kind for kind in ("<bool", "<int", "<float") if kind in page]


def test_a_share_is_a_fraction_or_a_percentage(cli, log):
    for share in ("30%", "0.3"):
        written = json.loads(cli("split", log, "-o", "out", "--test-share", share, "--json").stdout)
        assert written["provenance"]["settings"]["test_share"] == 0.3
    assert "--test-share" in cli("split", log, "-o", "out", "--test-share", 30, status=2).stderr


def test_the_command_that_tune_suggests_runs(cli):
    log = simulated_log(300, 200, 6000).to_pandas()[["user", "item"]]
    log.set_axis(["who is", "what"], axis=1).to_csv("my log.csv", index=False)
    flags = "--user-col", "who is", "--item-col", "what", "--model", "item-knn:k=20", "-n", 5
    shown = cli("tune", "my log.csv", *flags, "--family", "prices", "--max-loss", "20%").stderr
    assert "was tuned" not in cli(*shlex.split(shown.splitlines()[-1])[1:]).stderr
    assert Path("lists.csv").exists()
