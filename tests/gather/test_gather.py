import csv
import json
import logging
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

import offchart as oc
from offchart._base.web import RequestError, WebClient
from tests.gather.service import (
    AWKWARD,
    HANG_UP,
    KEY,
    edges_of,
    plays_of,
    random_network,
    running,
)

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PROGRESS = Path("out.csv.progress")
DOWN = 503, {}, "Down"


def gather(service, /, seeds=("i0",), **options):
    usual = {"url": service.url, "path": "similar[].id", "rate": 1e4, "output": "out.csv"}
    return oc.gather(seeds, **usual | options)


def from_lastfm(seeds, **options):
    return oc.gather(seeds, service="lastfm", rate=1e4, output="out.csv", **options)


def rows(path="out.csv"):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def edges(path="out.csv"):
    return sorted((row["source"], row["target"], int(row["rank"])) for row in rows(path))


@pytest.mark.parametrize("place", ["/similar/{item}", "/similar?id={item}&n=5"])
def test_the_network_is_recovered_exactly_with_ids_as_text(service, place):
    service.network = random_network(30, names=AWKWARD)
    paths = {"similarity_path": "similar[].score", "popularity_path": "plays"}
    found = gather(service, url=service.home + place, **paths)
    assert edges() == edges_of(service.network)
    assert sorted(service.asked) == sorted(service.network)
    assert all(float(row["similarity"]) == 1 / int(row["rank"]) for row in rows())
    counts = {row["item"]: int(row["count"]) for row in rows("out-popularity.csv")}
    assert counts == found.popularity == {item: plays_of(item) for item in service.network}
    assert (found.nodes, found.edges, found.notes, PROGRESS.exists()) == (30, 90, (), False)
    assert oc.network(found, popularity=found.popularity).networks[0].nodes == 30


def test_passing_faults_change_nothing(service):
    service.network = random_network(12)
    service.faults |= {
        "i0": [HANG_UP, DOWN, (429, {}, "")],
        "i1": [(429, {"Retry-After": "0.001"}, "")] * 10,
        "i2": [(200, {}, '{"similar": [{"id"'), (200, {}, "<html>")],
        "i3": [(200, {}, {"error": "busy"}), (403, {"Retry-After": "0.001"}, "")],
        "i6": [(403, {"X-RateLimit-Reset": "0.001"}, "")],
        "i7": [(429, {"Retry-After": odd}, "") for odd in ("soon", "-1", "1 May 99999 10:00")],
        "i4": [(302, {"Location": "/moved/i4"}, "")],
        "i5": [(200, {"Content-Length": "999"}, '{"similar": []}')],
    }
    assert gather(service).notes == ()
    assert edges() == edges_of(service.network)
    assert not any(service.faults.values())


def test_the_rate_and_retry_after_are_kept_to(service):
    service.network = random_network(8)
    service.faults["i0"] = [(429, {"Retry-After": "0.3"}, "")]
    gather(service, rate=20)
    assert service.times[1] - service.times[0] >= 0.3
    assert service.times[-1] - service.times[0] >= 0.3 + 7 / 20


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "Wed, 01 May 2024 12:00:00 GMT"},
        {"X-RateLimit-Reset": "7200"},
        {"x-ratelimit-reset": "1714564800", "x-ratelimit-remaining": "0"},
        {"X-RateLimit-Reset": "1714564800000"},
    ],
)
def test_a_wait_is_read_on_the_services_clock(service, headers):
    service.faults["i0"] = [(403, {"Date": "Wed, 01 May 2024 10:00:00 GMT", **headers}, "")]
    with pytest.raises(oc.InputError, match="no requests until") as caught:
        gather(service)
    until = datetime.fromisoformat(re.search(r"until ([\d: -]+)", str(caught.value))[1])
    assert (until - datetime.now()).total_seconds() == pytest.approx(7200, abs=90)


def test_a_refusal_with_requests_to_spare_is_no_rate_limit(service):
    service.faults["i0"] = [(403, {"X-RateLimit-Reset": "7200", "X-RateLimit-Remaining": "9"}, "")]
    with pytest.raises(oc.InputError, match="status 403"):
        gather(service)


def test_no_content_means_no_links(service):
    service.network = {"i0": ["a"]}
    service.faults["a"] = [(204, {}, "")]
    assert (gather(service).notes, edges()) == ((), [("i0", "a", 1)])


def test_a_deadline_holds_against_a_service_that_hangs(service):
    released = threading.Event()
    service.before_reply = lambda: released.wait(60)
    with closing(WebClient(service.home, rate=1e4, retries=9)) as client:
        with pytest.raises(RequestError, match="no answer"):
            client.get(service.home, repr, seconds=0.2)
        released.set()


def test_a_long_wait_stops_the_run_and_binds_the_next(service):
    service.faults["i0"] = [(429, {"Retry-After": "86400"}, "")]
    for _ in range(2):
        with pytest.raises(oc.InputError, match="no requests until"):
            gather(service)
    assert service.asked == ["i0"]


def test_a_killed_run_continues_and_writes_the_same_file(service):
    service.network = random_network(40, names=AWKWARD)
    gather(service, output="whole.csv")
    service.asked.clear()
    Path("seeds.txt").write_text("i0\n")
    arrived, killed = threading.Event(), threading.Event()
    service.before_reply = lambda: len(service.asked) == 21 and (arrived.set(), killed.wait(60))
    line = f"gather seeds.txt --url {service.url} --path similar[].id --rate 1000 -o out.csv"
    with subprocess.Popen([sys.executable, "-m", "offchart", *line.split()]) as run:
        try:
            assert arrived.wait(120)
            with pytest.raises(oc.InputError, match="Another run"):
                gather(service)
        finally:
            run.kill()
    killed.set()
    assert not Path("out.csv").exists()
    assert "Took 20 answers" in gather(service).notes[0]
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert edges() == edges_of(service.network)
    assert len(service.asked) == 41  # Only the request that was under way is repeated.


def test_a_limit_takes_the_nearest_items_and_can_be_raised(service):
    service.network = random_network(20)
    near = ["i0", *service.network["i0"]]
    assert "not asked about" in gather(service, limit=4).notes[0]
    assert edges() == edges_of({item: service.network[item] for item in near})
    with pytest.raises(oc.InputError, match="another address or other paths"):
        gather(service, path="similar[].score")
    gather(service)
    assert (edges(), len(service.asked)) == (edges_of(service.network), 20)


def test_k_cuts_what_is_kept_and_followed(service):
    service.network = {"i0": ["a", "b"], "a": ["i0", "c"], "b": [], "c": []}
    gather(service, k=1)
    assert (edges(), service.asked) == ([("a", "i0", 1), ("i0", "a", 1)], ["i0", "a"])


def test_an_item_that_keeps_failing_is_never_lost_in_silence(service):
    service.network = {"i0": ["a", "b"], "a": ["c"], "b": ["i0"], "c": []}
    service.faults["a"] = [DOWN] * 4
    with pytest.raises(oc.InputError, match=r'"a".*503.*skip_failed=.*holds 2 items'):
        gather(service, retries=1)
    assert not Path("out.csv").exists()
    assert "1 item failed" in gather(service, retries=1, skip_failed=True).notes[0]
    assert len(edges()) == 3
    gather(service)
    assert edges() == edges_of(service.network)


def test_a_service_that_is_down_is_left_alone(service):
    service.faults |= {str(at): [DOWN] * 9 for at in range(9)}
    with pytest.raises(oc.InputError, match="3 items failed"):
        gather(service, range(9), retries=1)
    assert (len(service.asked), list(Path().iterdir())) == (6, [])


def test_odd_replies_are_read_and_noted(service):
    odd = [{"id": 7}, {"id": "i0"}, {"score": 9}, {"id": "a", "score": "0.5", "plays": 3}]
    service.faults["i0"] = [(200, {}, {"similar": [*odd, {"id": "7"}, {"id": "\ud800"}]})]
    service.faults["a"] = [(200, {}, {})]
    found = gather(service, similarity_path="similar[].score", popularity_path="similar[].plays")
    assert [(row["target"], row["similarity"]) for row in rows()] == [("7", ""), ("a", "0.5")]
    assert found.popularity == {"a": 3}
    assert found.notes == (
        'Warning: The service does not know 1 item, such as "7".',
        'Warning: The reply had no list for 1 item, such as "a".',
        "Skipped 4 links with no id, to the item itself, or given twice.",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "related[].id"}, 'nothing at path=.*keys are "plays", "similar"'),
        ({"path": "similar"}, "must end at each item's id"),
        ({"path": "similar[.id"}, "not a JMESPath"),
        ({"path": "abs(similar)"}, "does not fit"),
        ({"similarity_path": "similar[:1].score"}, "3 ids, but 1 value"),
        ({"path": None}, "both url= and path="),
        ({"service": "lastfm"}, "no address"),
        ({"url": "similar/{item}"}, "not a web address"),
        ({"url": "http://127.0.0.1:port/{item}"}, "not a web address"),
        ({"url": "http://127.0.0.1/#{item}"}, "needs {item}"),
        ({"headers": {"X-Key": "{env:NOT_SET}"}}, "NOT_SET is empty or not set"),
        ({"headers": {"X-Key": "a\nb"}}, "Header 1 cannot be sent"),
        ({"seeds": ["nobody"]}, "knows none of the seeds"),
        ({"seeds": []}, "no id"),
        ({"rate": 0}, "above 0"),
        ({"output": "out.txt"}, "format"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(service, options, message):
    service.network = random_network(5)
    with pytest.raises(oc.InputError, match=message):
        gather(service, **options)
    assert list(Path().iterdir()) == []


def test_a_huge_reply_and_a_redirect_elsewhere_are_refused(service):
    with running() as other:
        service.faults["i0"] = [(200, {}, " " * (17 << 20)), (307, {"Location": other.home}, "")]
        for message in ("more than 16 MB", "a redirect to"):
            with pytest.raises(oc.InputError, match=message):
                gather(service)
    assert other.asked == []


def test_keys_reach_the_service_and_nothing_else(service, cli, caplog):
    caplog.set_level(logging.DEBUG)
    service.network = random_network(6)
    Path("seeds.txt").write_text("i0\n")

    def run(typed_key, *flags, status):
        url = f"{service.url}?a={{env:TOKEN}}&api_key={typed_key}"
        usual = ["--path", "similar[].id", "--header", "X-Key: {env:TOKEN}", "--rate", "1000"]
        line = ["gather", "seeds.txt", "--url", url, *usual, "-o", "out.csv", "--json", *flags]
        return cli(*line, status=status)

    first = run("s3cr3t-1", "--limit", "2", status=0)
    assert json.loads(first.stdout)["edges"] == 6
    service.faults |= {item: [(401, {}, f"Bad key {KEY}")] for item in service.network}
    second = run("s3cr3t-2", status=2)  # A new key continues the same run.
    assert re.search("refuses this one.*holds 2 items", second.stderr)
    query, headers = service.requests[0]
    assert (query["a"], query["api_key"], headers["X-Key"]) == (KEY, "s3cr3t-1", KEY)
    files = "".join(file.read_text("latin-1") for file in Path().iterdir())
    assert "s3cr3t" not in files + first.output + second.output + caplog.text


def test_the_seeds_are_not_written_over(service, cli):
    Path("out.csv").write_text("i0\n")
    line = f"gather out.csv --url {service.url} --path similar[].id -o out.csv"
    assert "is an input too" in cli(*line.split(), status=2).stderr


def test_lastfm(service):
    service.network = random_network(25, links=22, names=["Sigur Rós", "A + B", "100%25", "AC/DC"])
    service.network["i1"] = ["i2"]
    service.faults["i3"] = [(200, {}, {"error": code}) for code in (29, 2, 8, 11, 16)] + [DOWN]
    found = from_lastfm(["sigur rós", "nobody"])
    assert edges() == edges_of({name: similar[:20] for name, similar in service.network.items()})
    assert all(float(row["similarity"]) == 1 / int(row["rank"]) for row in rows())
    assert found.popularity == {name: plays_of(name) for name in service.network}
    assert found.notes == ('Warning: The service does not know 1 item, such as "nobody".',)


def test_lastfm_names_a_wrong_or_missing_key(service, monkeypatch):
    monkeypatch.setenv("LASTFM_API_KEY", "s3cr3t")
    with pytest.raises(oc.InputError, match=r'error 10, "Invalid API key \[key\]".*LASTFM_API_KEY'):
        from_lastfm(["a", "b"])
    monkeypatch.delenv("LASTFM_API_KEY")
    with pytest.raises(oc.InputError, match="needs an API key"):
        from_lastfm(["a"])
    assert service.asked == ["a"]


def test_the_stored_progress_continues_and_a_newer_or_foreign_file_is_kept(service):
    shutil.copy(ROOT / "tests/samples/gather-1.progress", PROGRESS)
    service.network = {"Cedar": ["Alder"]}
    assert from_lastfm(["Alder"]).popularity == {"Alder": 488, "Birch": 488, "Cedar": 479}
    assert (len(edges()), set(service.asked)) == (4, {"Cedar"})
    shutil.copy(ROOT / "tests/samples/gather-1.progress", PROGRESS)
    with closing(sqlite3.connect(PROGRESS)) as database, database:
        database.execute("UPDATE run SET version = 2")
    with pytest.raises(oc.InputError, match="newer offchart"):
        gather(service)
    PROGRESS.write_text("My own notes, which are not a database.")
    with pytest.raises(oc.InputError, match="move it away"):
        gather(service)
    assert PROGRESS.read_text().startswith("My own")


def test_the_manuals_commands_run_against_the_mock(service, cli):
    service.network = random_network(12)
    Path("seeds.txt").write_text("i0\n")
    page = (ROOT / "docs/gather.md").read_text(encoding="utf-8").replace("\\\n", " ")
    lines = re.findall(r"^\$ offchart (.*)", page, re.M)
    assert len(lines) == 4
    for line in lines:
        local = line.replace("https://api.example.com", service.home)
        assert "https:" not in local
        cli(*shlex.split(local), *["--rate", "1000"] * line.startswith("gather"))
        assert edges("gathered.csv") == edges_of(service.network)
