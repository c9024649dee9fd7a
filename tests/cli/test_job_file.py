"""`offchart.toml`, and what else every command's line has."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.study.making import ring, write_cards

JOB = """
log = "data/orders.csv"
user-col = "who"
item-col = "what"
value-col = "how many"
test = "data/later.csv"
recs = "mine=data/top.csv"
items = "data/items.csv"
by = "maker"
max-per-list = 3
max-loss = 0.3
metric = "recall"
n = 5
"""


@pytest.fixture
def job(cli):
    """Write a shop's files under job/, and return a function that writes its job file."""
    chance, data = np.random.default_rng(0), Path("job/data")
    data.mkdir(parents=True)
    weights = 1 / np.arange(3, 63)
    orders, later, top = ["what,who,how many"], ["what,who,how many"], ["user,item,score"]
    for user in range(200):
        picks = chance.choice(60, 40, replace=False, p=weights / weights.sum())
        orders += [f"i{item},u{user},{1 + at % 3}" for at, item in enumerate(picks[:8])]
        later += [f"i{item},u{user},1" for item in picks[8:20:2]]
        top += [f"u{user},i{i},{weights[i] * chance.uniform(0.5, 1.5)}" for i in picks[8:]]
    items = ["item,maker", *(f"i{item},m{item % 12}" for item in range(60))]
    for name, rows in {"orders": orders, "later": later, "top": top, "items": items}.items():
        (data / f"{name}.csv").write_text("\n".join(rows))

    def write(text, path="job/offchart.toml"):
        Path(path).write_text(text, encoding="utf-8-sig")
        return "--config", path

    return write


def printed(cli, *words):
    return json.loads(cli(*words, "--json").stdout)


def test_one_file_serves_the_whole_loop(cli, job, monkeypatch):
    job(JOB + '[tune]\nfamily = "prices"\nstrict = false\n[policy.refit]\noutput = "new"')
    monkeypatch.chdir("job")
    assert "mine" in cli("audit", "--no-experiments", "-o", "audit.json").stdout
    cli("tune", "-o", "policy")
    assert printed(cli, "recommend", "--policy", "policy", "-o", "top5.csv")["rows"] == 200 * 5
    cli("policy", "check", "policy")
    cli("policy", "refit", "policy")
    assert Path("new/policy.json").exists()
    assert printed(cli, "monitor", "top5.csv")["kind"] == "monitor"


def test_paths_are_from_the_files_folder_and_the_command_line_wins(cli, job):
    config = job(JOB + '[recommend]\nn = 4\noutput = "lists.csv"')
    assert printed(cli, "recommend", *config)["rows"] == 200 * 4
    assert Path("job/lists.csv").exists()
    made = printed(cli, "recommend", *config, "-n", 2, "--model", "popular", "-o", "here.csv")
    assert (made["rows"], made["provenance"]["settings"]["model"]) == (200 * 2, "popular")
    assert Path("here.csv").exists()


def test_a_key_or_the_whole_file_can_be_left_out(cli, job):
    job('model = "popular"\nexclude = "none.csv"\n[recommend]\nexclude = []', "offchart.toml")
    line = "recommend", "job/data/top.csv", "-o", "x.csv"
    cli(*line)
    assert "--model" in cli(*line, "--no-config", status=2).stderr


def test_a_test_set_stays_with_its_log(cli, job):
    config = job('log = "data/top.csv"\ntest = "not there.csv"\nmodel = "popular"')
    assert "not there.csv" in cli("audit", "./job/data/top.csv", *config, status=2).stderr
    Path("other.csv").write_bytes(Path("job/data/top.csv").read_bytes())
    assert "is not used" in cli("audit", "other.csv", *config, "--no-experiments", "--json").stderr


def test_a_key_that_means_something_else_in_a_command_stays_out_of_it(cli, job):
    assert printed(cli, "split", *job(JOB), "-o", "halves")["train_rows"] > 0


def test_the_recommender_of_a_job_is_no_arm_of_a_study(cli, job):
    cards = write_cards(".")
    ring([1, 2, 3]).to_csv("a.csv", index=False)
    ring([4, 5, 6]).to_csv("b.csv", index=False)
    arms = "--network", "a.csv", "--network", "b.csv"
    config = job('recs = "mine=data/top.csv"')
    assert "2 arms (a, b)" in cli("study", "create", "s", "--cards", cards, *arms, *config).output


def test_the_logs_columns_go_only_to_tables_that_have_them(cli, job):
    config = job(JOB)
    Path("counts.csv").write_text("item,count\ni0,9\ni1,4\ni2,1\n")
    for words, flags in (
        (["counts.csv"], ["counts.csv"]),
        ([], ["job/data/orders.csv", "--user-col", "who", "--item-col", "what"]),
    ):
        cli("tail", *words, *config, "-o", "from-file.csv")
        cli("tail", *flags, "--items", "job/data/items.csv", "-o", "typed.csv")
        assert Path("from-file.csv").read_text() == Path("typed.csv").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_value = 3", 'unknown key "min_value". Did you mean "min-value"?'),
        ("[tune]\nmax-los = 1", 'unknown key "max-los" in [tune]. Did you mean "max-loss"?'),
        ("[policy.chek]", 'unknown table "chek" in [policy]. Did you mean "check"?'),
        ("[tail]\nquota = 'a'", 'unknown key "quota" in [tail]'),
        ("max-loss = 2%", "not valid TOML"),
        ("repeats = 'no'", "must be true or false"),
        ("recs = ['a.csv', 'b.csv']", "this command takes one"),
        ("seed = -1", "offchart.toml"),
        ("model = 'nonsense'", "From offchart.toml: model."),
    ],
)
def test_a_mistake_in_the_file_is_named(cli, job, text, message):
    job(text, "offchart.toml")
    assert message in cli("recommend", "job/data/top.csv", "-o", "x.csv", status=2).stderr
    assert "--config" in cli("recommend", "--help").stdout


def test_a_missing_job_file_is_an_error(cli):
    assert "Cannot read no.toml" in cli("tail", "x.csv", "--config", "no.toml", status=2).stderr


@pytest.mark.parametrize(
    "flags", ["--seed 1 --seed 2", "-o a.html --output b.html", "--show-users --no-users"]
)
def test_a_flag_given_twice_is_refused(cli, flags):
    assert "is given 2 times" in cli("audit", "log.csv", *flags.split(), status=2).stderr


def test_bookkeeping_is_printed_only_under_verbose(cli, job):
    config = job(JOB)
    assert "Note:" not in cli("tail", *config).stderr
    assert "Note: From job/offchart.toml: log" in cli("tail", *config, "--verbose").stderr
