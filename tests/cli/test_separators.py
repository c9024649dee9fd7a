"""A log's separator does not spoil the other tables of a command."""

import json
from pathlib import Path

import offchart as oc

LOG = "who!what\nann!a\nann!b\nbob!a\nbob!c\ncat!a\n"


def test_the_job_files_separator_is_not_the_networks(cli):
    Path("log.txt").write_text(LOG)
    Path("edges.csv").write_text("source,target\na,b\nb,c\n")
    Path("offchart.toml").write_text(
        'log = "log.txt"\nsep = "!"\nuser-col = "who"\nitem-col = "what"'
    )
    assert json.loads(cli("network", "edges.csv", "--json").stdout)["networks"][0]["edges"] == 2


def test_monitor_gives_a_separator_to_the_table_that_it_fits(tmp_path):
    log, served = tmp_path / "log.txt", tmp_path / "served.csv"
    log.write_text(LOG)
    served.write_text("user,item\nann,c\nbob,b\ncat,z\ncat,c\n")
    reading = oc.Reading(sep="!", user_col="who", item_col="what")
    assert oc.monitor(served, log=log, reading=reading).arms[0].unknown_share == 0.25
