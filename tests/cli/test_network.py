import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import offchart as oc

EDGES = "source,target,weight\na,b,0.9\na,c,0.1\nb,c,0.5\nc,d,0.5\nd,e,0.5\ne,a,0.5\n"
COUNTS = "item,count\na,50\nb,30\nc,10\nd,6\ne,4\n"


@pytest.fixture
def files(cli):
    Path("edges.csv").write_text(EDGES)
    Path("counts.csv").write_text(COUNTS)


def test_the_spotify_network(cli, data):
    folder = data / "spotify-network"
    artists = "--popularity", folder / "artists.csv", "--items", folder / "artists.csv"
    run = cli("network", folder / "edges.csv", *artists, "--value-col", "followers", "--json")
    result = json.loads(run.stdout)
    (network,) = result["networks"]
    expected = {
        "nodes": 2352,
        "edges": 7625,
        "mean_path": 13.556314,
        "diameter": 30,
        "giant_component": 1169,
        "clustering": 0.294522,
        "assortativity": 0.218250,
        "clicks_to_tail": 3,
    }
    assert {key: network[key] for key in expected} == pytest.approx(expected, abs=5e-7)
    assert network["connected_pairs"] == pytest.approx(0.49937, abs=5e-6)
    assert network["popularity_correlation"] == pytest.approx(-0.0250, abs=5e-5)
    assert (result["long_tail"]["head_end"], result["long_tail"]["mid_end"]) == (19, 345)
    rows = (0.2588, 0.6941, 0.0471), (0.0162, 0.5410, 0.4427), (0.0003, 0.0746, 0.9251)
    assert network["transitions"] == [pytest.approx(row, abs=5e-5) for row in rows]
    assert all(hub["name"] != hub["id"] for hub in network["hubs"])
    assert not Path("report.html").exists()


def test_two_networks_stand_side_by_side_in_the_default_report(cli, files):
    Path("other.csv").write_text(EDGES.replace("0.5", "0.25"))
    shown = cli("network", "edges.csv", "<b>=other.csv", "--popularity", "counts.csv").stdout
    assert "40% chance of being in the tail" in " ".join(shown.split())
    assert "0.333" in shown
    page = Path("report.html").read_text()
    assert "Where links lead: edges" in page
    assert "Where links lead: &lt;b&gt;" in page


def test_k_keeps_the_strongest_links_and_repeats_and_loops_are_dropped(cli, files):
    Path("edges.csv").write_text(EDGES + "a,a,1\nb,c,0.5\n")
    result = json.loads(cli("network", "edges.csv", "-k", 1, "--json").stdout)
    (ring,) = result["networks"]
    assert (ring["edges"], ring["mean_path"], ring["diameter"]) == (5, 2.5, 4)
    assert ring["transitions"] is result["long_tail"] is None
    assert any("With no popularity" in note for note in result["notes"])


def test_python_gives_what_the_command_saves(cli, files):
    cli("network", "edges.csv", "--popularity", "counts.csv", "--probability", 0.6, "-o", "n.json")
    result = oc.network("edges.csv", popularity="counts.csv", probability=0.6)
    assert oc.read_results("n.json") == result
    assert result.networks[0].surfing.probability == 0.6
    assert result.to_pandas().nodes.tolist() == [5]


def test_graphml_carries_names_and_parts(cli, files):
    Path("names.csv").write_text("id,name\na,Abba\nb,Björk\n", encoding="utf-8")
    cli(
        "network",
        "edges.csv",
        "--popularity",
        "counts.csv",
        "--items",
        "names.csv",
        "-o",
        "g.graphml",
    )
    twin = nx.read_graphml("g.graphml")
    assert twin.nodes["a"] == {"label": "Abba", "popularity": 50, "part": "head"}
    assert twin.edges["a", "c"] == {"rank": 2, "weight": 0.1}


def test_a_network_of_users_is_set_against_their_activity(cli):
    Path("log.csv").write_text("user,item\nann,1\nann,2\nann,3\nbo,1\ncy,2\ndi,3\n")
    cli("neighbors", "log.csv", "--of", "users", "-o", "users.csv")
    run = cli(
        "network", "users.csv", "--of", "users", "--popularity", "log.csv", "--json", "--show-users"
    )
    hub = json.loads(run.stdout)["networks"][0]["hubs"][0]
    assert hub == {"id": "ann", "name": "ann", "in_degree": 3, "popularity": 3, "part": "head"}


@pytest.mark.parametrize(
    ("counts", "more", "message"),
    [
        ("item,count\nx,5\ny,3\n", [], "share no node"),
        ("5\n3\n2\n", [], "counts with no ids"),
        (COUNTS, ["-o", "report.pdf"], "Cannot write"),
        (COUNTS, ["again=edges.csv", "-o", "g.graphml"], "can hold one network"),
    ],
)
def test_refusals(cli, files, counts, more, message):
    Path("counts.csv").write_text(counts)
    assert (
        message in cli("network", "edges.csv", "--popularity", "counts.csv", *more, status=2).stderr
    )
    assert sorted(path.name for path in Path().iterdir()) == ["counts.csv", "edges.csv"]


def test_python_writes_the_same_graphml(cli, files):
    cli("network", "edges.csv", "--popularity", "counts.csv", "-o", "command.graphml")
    oc.network("edges.csv", popularity="counts.csv").write("python.graphml")
    assert Path("python.graphml").read_bytes() == Path("command.graphml").read_bytes()


def test_flags_choose_the_ends_of_the_links(cli, files):
    ends = "--source-col", "target", "--target-col", "source"
    hub = json.loads(cli("network", "edges.csv", *ends, "--json").stdout)["networks"][0]["hubs"][0]
    assert (hub["id"], hub["in_degree"]) == ("a", 2)


@pytest.mark.parametrize(
    ("to_hits", "verdict", "in_tail"), [(4, "traps", 0), (3, "leans", 0.25), (1, "open", 0.75)]
)
def test_the_verdict_follows_where_five_clicks_lead(to_hits, verdict, in_tail):
    counts = {str(item): 1000 / (item + 1) ** 1.1 for item in range(200)}
    targets = [*range(to_hits), *range(196 + to_hits, 200)]
    edges = [(source, target) for source in range(200) for target in targets]
    frame = pd.DataFrame(edges, columns=["source", "target"])
    result = oc.network({"n": frame}, popularity=counts)
    reach = result.networks[0].reach
    assert (reach.verdict, reach.in_tail) == (verdict, pytest.approx(in_tail, abs=0.01))
    assert result.to_pandas("items").in_degree_n.max() == 199
