import json
from pathlib import Path

import pytest

from tests.monitor.making import arm, two_arms

ROWS = [
    "time,user,item,position,click,arm",
    "2024-01-13 10:00,u1,a,1,1,new",
    "2024-01-13 10:00,u1,b,2,0,new",
    "2024-01-13 11:00,u2,a,1,0,old",
    "2024-01-14 11:00,u3,a,1,1,old",
    "2024-01-14 11:00,u3,c,2,0,old",
]
CLEAN = "\n".join(ROWS) + "\n"


def arms_of(cli, text, *flags):
    Path("served.csv").write_text(text)
    return json.loads(cli("monitor", "served.csv", "--json", *flags).stdout)["arms"]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), []),
        ("Impressions, week 2\n\n" + CLEAN.replace("old\n", "old\n\n"), []),
        (CLEAN.replace("2024-01-13", "13/01/2024").replace("2024-01-14", "14/01/2024"), []),
        (
            CLEAN.replace(",1,new", ",Yes,new").replace(",1,old", ",TRUE,old").replace(",0,", ",,"),
            [],
        ),
        (CLEAN.replace(ROWS[0], "Served At,Customer ID,SKU,Slot,Is Clicked,Variant"), []),
        (CLEAN + "2024-01-14 11:00,u3,,3,0,old\n,u3,c,3,0,old\n2024-01-14 11:00,u3,c,3,0,\n", []),
        (CLEAN + "2024-01-14 11:00,u3,z,3,0,old\n", ["--max-position", "2"]),
        (CLEAN.replace("c,2,0,old", "c,2,0, OLD "), []),
        (CLEAN.replace("click,arm", "hit,cell"), ["--click-col", "hit", "--arm-col", "6"]),
    ],
)
def test_a_log_as_people_save_it_gives_the_same_arms(cli, text, flags):
    clean = arms_of(cli, CLEAN)
    assert [(each["name"], each["slots"], each["users"], each["clicks"]) for each in clean] == [
        ("old", 3, 2, 1),
        ("new", 2, 1, 1),
    ]
    assert arms_of(cli, text, *flags) == clean


def test_the_control_comes_first(cli):
    assert arms_of(cli, CLEAN, "--control", "new")[0]["name"] == "new"
    assert arms_of(cli, CLEAN.replace("old", "Control"))[0]["name"] == "Control"


def test_files_are_arms_in_the_order_given_and_files_of_one_name_are_one_arm(cli):
    for name in "z", "y", "x":
        arm(0, users=3, days=1).to_csv(f"{name}.csv.gz", index=False)
    result = json.loads(cli("monitor", "z.csv.gz", "a=y.csv.gz", "a=x.csv.gz", "--json").stdout)
    assert [(each["name"], each["slots"]) for each in result["arms"]] == [("z", 90), ("a", 180)]
    assert len(result["provenance"]["inputs"]) == 3


def test_daily_lists_with_repeated_ranks_all_count(cli):
    rows = [f"u,i{2 * day + rank},{rank},2024-01-0{day}" for day in (1, 2, 3) for rank in (1, 2)]
    [found] = arms_of(cli, "\n".join(["user,item,rank,date", *rows, rows[0]]))
    assert (found["slots"], found["covered_items"], len(found["periods"])) == (7, 6, 3)


def test_a_list_in_each_row_gives_a_slot_for_each_entry(cli):
    requests = [
        {
            "time": "2024-01-13 10:00",
            "user": "u1",
            "items": ["a", "b"],
            "clicks": [1, 0],
            "arm": "new",
        },
        {"time": "2024-01-13 11:00", "user": "u2", "items": ["a"], "clicks": [0], "arm": "old"},
        {
            "time": "2024-01-14 11:00",
            "user": "u3",
            "items": ["a", "c"],
            "clicks": [1, 0],
            "arm": "old",
        },
    ]
    Path("requests.jsonl").write_text("\n".join(map(json.dumps, requests)))
    for flags in [], ["--max-position", "1"]:
        result = json.loads(cli("monitor", "requests.jsonl", "--json", *flags).stdout)
        assert result["arms"] == arms_of(cli, CLEAN, *flags)


def test_numbered_columns_are_a_list_only_where_there_is_no_item_column(cli):
    rows = "2024-01-13,u1,a,b,c\n2024-01-13,u2,a,d,e\n"
    assert arms_of(cli, "date,user,item_1,item_2,item_3\n" + rows)[0]["slots"] == 6
    assert arms_of(cli, "date,user,item,feature_1,feature_2\n" + rows)[0]["slots"] == 2


def test_the_column_flags_are_the_served_logs(cli):
    Path("log.csv").write_text("user,item\nu1,a\nu2,b\nu2,d\n")
    flags = "--item-col", "thing", "--time-col", "when", "--log", "log.csv"
    old, _ = arms_of(cli, CLEAN.replace("time,user,item", "when,user,thing"), *flags)
    assert (old["catalog_items"], old["unknown_share"]) == (3, pytest.approx(1 / 3))


def test_a_file_with_a_known_name_is_the_control_and_a_failed_requirement_leads(cli):
    for name, rows in zip(("control", "candidate"), two_arms(skew=2).values(), strict=True):
        rows.to_csv(f"{name}.csv", index=False)
    command = "monitor", "candidate.csv", "control.csv", "--max-loss", "15%", "-o", "r.json"
    passed = cli(*command, "--every", "month")
    assert 'Ship "candidate" in place of "control".' in passed.stdout
    assert "Warning" not in passed.stdout + passed.stderr
    failed = cli(
        *command, "--every", "month", "--require", "candidate:evenness>0.99", status=1
    ).stdout
    assert failed.lstrip().startswith("1 requirement failed.")
    assert "Ship" not in failed.partition("\n\n")[0]


def test_a_fall_from_the_baseline_fails_the_gate_and_the_summary_shows_it(cli):
    for name, rows in two_arms(skew=6, days=1).items():
        rows.to_csv(f"{name}.csv", index=False)
    cli("monitor", "control.csv", "-o", "before.json")
    gate = "--baseline", "before.json", "--require", "evenness>=baseline-5%", "-o", "now.json"
    assert "Nothing has moved" in cli("monitor", "control.csv", *gate).stdout
    result = cli("monitor", "new.csv", *gate, status=1)
    assert "new fails evenness>=baseline-5%" in result.stderr
    assert "new (was control)" in result.stdout


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (CLEAN.replace(",item,", ",what,"), [], "--item-col"),
        (CLEAN.replace("c,2,0", "c,2,maybe"), [], 'line 6: "click" is "maybe"'),
        (CLEAN.replace("c,2,0", "c,2,-1"), [], 'line 6: "click" is "-1"'),
        (CLEAN.replace("2024-01-13 11:00", "soon"), [], "line 4"),
        (CLEAN.replace("2024-01-13 11:00", "9999-12-31 00:00"), [], "line 4"),
        (ROWS[0], [], "no rows"),
        (CLEAN, ["--max-position", "0"], "No row is left"),
        (CLEAN, ["--zone", "Mars/Olympus"], "not a time zone"),
        (CLEAN, ["--split", "half"], "as 90/10"),
        (CLEAN, ["--split", "50/25/25"], "2 arms"),
        (CLEAN, ["--split", "100/0"], "above 0"),
        (CLEAN, ["--control", "other"], "new, old"),
        (CLEAN, ["--metric", "value"], "--value-col"),
        (CLEAN, ["--require", "precision>0"], "click_rate"),
        (CLEAN, ["--require", "other:slots>0"], "old, new"),
        (CLEAN, ["--by", "artist"], "--items"),
        ("item,arm\n" + "".join(f"a,arm{at}\n" for at in range(21)), [], "over 20 arms"),
        ("item,time\n" + "".join(f"a,{10**9 + 86400 * at}\n" for at in range(1001)), [], "--every"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_bad_input_gets_a_message_and_writes_nothing(cli, text, flags, message):
    Path("served.csv").write_text(text)
    assert message in cli("monitor", "served.csv", *flags, status=2).stderr
    assert not Path("report.html").exists()
