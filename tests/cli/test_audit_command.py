import base64
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc


@pytest.fixture
def files(cli):
    Path("log.csv").write_text("user,item\nu1,x\nu2,x\nu3,a\nu3,b\n")
    Path("test.csv").write_text("user,item\nu1,a\nu2,b\n")
    Path("live.csv").write_text("user,item,rank\nu1,a,1\nu2,a,1\n")
    return "audit", "log.csv", "--test", "test.csv", "-n", 1


def names(result):
    return [each["name"] for each in json.loads(result.stdout)["recommenders"]]


def test_recommenders_keep_their_order_across_flags(cli, files):
    flags = "--recs", "live.csv", "--model", "popular", "--recs=b=live.csv", "--recs", "live.csv"
    assert names(cli(*files, *flags, "--json")) == ["live", "popular", "b", "live (2)"]
    assert not Path("report.html").exists()


def test_one_file_can_hold_several_algorithms(cli, files):
    Path("runs.csv").write_text("algorithm,user,item,rank\nknn,u1,a,1\nals,u1,b,1\n")
    assert sorted(names(cli(*files, "--recs", "runs.csv", "--json"))) == ["als", "knn"]
    assert names(cli(*files, "--recs", "knn=runs.csv", "--json")) == ["knn"]


def test_a_path_may_hold_an_equals_sign(cli, files):
    Path("day=3").mkdir()
    Path("live.csv").rename("day=3/a.csv")
    flags = "--recs", "day=3/a.csv", "--recs", "live=day=3/a.csv"
    assert names(cli(*files, *flags, "--json")) == ["a", "live"]


def test_seeds_and_the_way_to_split_are_flags(cli):
    rows = [f"u{at % 9},i{at * at % 23},{1_700_000_000 + 9000 * at}" for at in range(200)]
    Path("log.csv").write_text("\n".join(["user,item,timestamp", *rows]))
    run = "audit", "log.csv", "--model", "popular", "--seeds", 3
    assert "Over 3 seeds" in cli(*run, "-o", "out.json").stdout
    assert oc.read_results("out.json").split == "time"
    assert json.loads(cli(*run, "--split-by", "random", "--json").stdout)["split"] == "random"


def test_the_report_is_written_by_default_and_names_stay_text(cli, files):
    shown = cli(*files, "--recs", "[bold]x\x1b[2J=live.csv").stdout
    assert "[bold]x\\x1b[2J" in shown
    assert "0.5000" in shown
    assert "report.html" in shown
    assert "The most popular item gets 50%" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("rule", "status"),
    [("precision>=0.5", 0), ("precision > 50%", 1), ("live:epc<=0.9", 0), ("evenness>=0.1", 1)],
)
def test_requirements_set_the_exit_status(cli, files, rule, status):
    result = cli(*files, "--recs", "live.csv", "--require", rule, "--json", status=status)
    assert json.loads(result.stdout)["requirements"][0]["met"] == (status == 0)
    assert (f"live fails {rule}" in result.stderr) == (status == 1)


def test_an_undefined_value_fails_its_requirement(cli, files):
    result = cli(
        "audit", "log.csv", "--recs", "live.csv", "--require", "recall>=0", "--json", status=1
    )
    assert "its value is undefined" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--require", "evenness"], "is not a requirement"),
        (["--require", "gini>0.1"], "evenness"),
        (["--require", "nobody:epc>0.1"], "popular"),
        (["--model", "item-knn:kk=3"], "not a valid setting"),
        (["--by", "artist"], "--items"),
        (["--recs", "missing.csv"], "missing.csv"),
        (["-o", "report.pdf"], ".html"),
        (["--charts", "log.csv"], "log.csv is an input too"),
    ],
)
def test_bad_flags_get_a_message_and_write_nothing(cli, files, flags, message):
    assert message in cli(*files, *flags, status=2).stderr
    assert not list(Path().glob("report*"))


def test_the_output_format_follows_the_extension(cli, files):
    cli(*files, "--recs", "live.csv", "-o", "out.json")
    cli(*files, "--recs", "live.csv", "-o", "out.csv")
    assert oc.read_results("out.json").recommenders[0].precision == 0.5
    assert Path("out.csv").read_text().splitlines()[1].startswith("live,0.5,")


@pytest.mark.slow
def test_the_terminal_does_not_load_the_chart_library(files):
    script = (
        "import sys, offchart as oc; from offchart._cli.output import present; "
        "present(oc.audit('log.csv', ['popular']), as_json=False); "
        "assert 'altair' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_tail_reads_counts(cli):
    Path("counts.csv").write_text("item,count\na,6\nb,3\nc,1\n")
    assert json.loads(cli("tail", "counts.csv", "--json").stdout)["long_tail"]["gini"] == 0.5
    assert "The most popular item has 60%" in cli("tail", "counts.csv").stdout


@pytest.mark.slow
def test_the_demo_writes_files_that_go_together(cli):
    assert "simulated" in cli("demo").stdout
    folder = Path("offchart-demo")
    assert "simulated" in (folder / "report.html").read_text()
    assert (folder / "plays.csv").read_text().startswith("user,item,plays,timestamp\n")
    result = oc.audit(
        folder / "train.csv",
        [folder / "top200.csv", "user-knn:k=100", "popular"],
        test=folder / "test.csv",
        networks=folder / "similar.csv",
        items=folder / "items.csv",
        by="genre",
        experiments=False,
    )
    exported, model, popular = result.recommenders
    assert exported.precision == model.precision > 1.5 * popular.precision


def test_the_demo_never_writes_over_other_files(cli):
    Path("train.csv").write_text("mine")
    assert "train.csv is there already" in cli("demo", "-o", ".", status=2).stderr
    assert Path("train.csv").read_text() == "mine"


def test_the_table_of_groups_has_every_group_and_spares_the_inputs(cli, files):
    Path("items.csv").write_text("item,artist\na,P\nb,Q\nx,R\n")
    flags = *files, "--recs", "live.csv", "--items", "items.csv", "--by", "artist", "--json"
    for _ in range(2):
        cli(*flags, "--groups", "groups.csv")
    assert pd.read_csv("groups.csv", index_col=0).slots_live.to_dict() == {"P": 2, "Q": 0, "R": 0}
    cli(*flags, "--groups", "items.csv", status=2)
    assert "--by" in cli(*files, "--groups", "groups.csv", status=2).stderr


def test_a_baseline_shows_what_moved_and_can_fail_the_build(cli, files):
    cli(*files, "--recs", "live.csv", "-o", "before.json")
    Path("live.csv").write_text("user,item,rank\nu1,b,1\nu2,a,1\n")
    rule = "--require", "precision>=baseline-5%"
    run = cli(*files, "--recs", "live.csv", "--baseline", "before.json", *rule, status=1)
    assert run.stdout.startswith("1 requirement failed.")
    assert "What moved since the baseline" in Path("report.html").read_text()


def test_users_are_in_the_page_only_when_asked_for(cli):
    Path("log.csv").write_text("user,item\nannika,x\nbo,x\nbo,a\n")
    Path("live.csv").write_text("user,item,rank\nannika,a,1\n")
    for flags, named in ((), False), (("--show-users",), True):
        cli("audit", "log.csv", "--recs", "live.csv", *flags)
        page = Path("report.html").read_text()
        # The look-up's data is gzipped, and in Base64 every gzip file starts alike.
        (packed,) = re.findall(r"H4sI[\w+/=]{40,}", page)
        assert ("annika" in page + gzip.decompress(base64.b64decode(packed)).decode()) == named


def test_the_encoding_reaches_every_input(cli):
    texts = {
        "log.csv": "user,item\nЮлия,ящик\nИлья,шип\n",
        "recs.csv": "user,item,rank\nЮлия,шип,1\n",
        "items.csv": "item,name\nшип,Шип\n",
        "sim.csv": "source,target\nящик,шип\n",
        "stock.csv": "item\nшип\nящик\n",
    }
    for name, text in texts.items():
        Path(name).write_text(text, encoding="cp1251")
    inputs = "--recs", "recs.csv", "--items", "items.csv", "--network", "sim.csv"
    run = cli("audit", "log.csv", *inputs, "--catalog", "stock.csv", "--encoding=cp1251", "--json")
    assert json.loads(run.stdout)["networks"][0]["hubs"][0]["name"] == "Шип"
