import json
from pathlib import Path

import pandas as pd
import pytest

import offchart as oc

LOG = "user,item,plays\nu1,a,3\nu1,b,1\nu2,a,4\nu2,c,1\n"


@pytest.fixture
def log(cli):
    Path("log.csv").write_text(LOG)
    return "log.csv"


def test_writes_the_graph_and_shows_its_bias(cli, log):
    shown = cli("neighbors", log, "--of", "users", "-o", "graph.csv").stdout
    assert Path("graph.csv").read_text().split() == [
        "source,target,rank,similarity",
        "u1,u2,1,0.5",
        "u2,u1,1,0.5",
    ]
    assert "Neighbourhood bias" in shown


def test_values_and_inversion(cli, log):
    cli("neighbors", log, "-k", 1, "--values", "--inverted", "-o", "graph.csv")
    assert pd.read_csv("graph.csv").values.tolist() == [
        ["a", "c", 1, pytest.approx(0.8)],
        ["a", "b", 2, pytest.approx(0.6)],
        ["c", "a", 1, pytest.approx(0.8)],
    ]


def test_a_log_with_nothing_in_common(cli):
    Path("log.csv").write_text("user,item\nu1,a\nu2,b\n")
    flags = "--fix", "bayes:alpha=1", "--inverted", "--report", "r.html", "-o", "g.graphml"
    result = json.loads(cli("neighbors", "log.csv", *flags, "--json").stdout)
    assert result["neighborhoods"][0]["neighbor_profile"] is result["similarity_given_up"] is None
    assert "are all empty" in " ".join(result["notes"])


@pytest.mark.parametrize("remedy", [["--fix", "bayes:alpha=0.3"], ["--inverted"]])
def test_a_remedy_reaches_the_tail_sooner(cli, data, remedy):
    log = data / "movietweetings/ratings.dat"
    result = json.loads(cli("neighbors", log, *remedy, "-o", "after.csv", "--json").stdout)
    before, after = result["networks"]
    assert after["transitions"][0][2] > before["transitions"][0][2]
    assert after["clicks_to_tail"] < before["clicks_to_tail"]
    assert after["head_similarity"] < before["head_similarity"]

    # The same figures show when the two graphs stand side by side.
    graphs = {"before": oc.neighbors(log), "after": "after.csv"}
    plain, remedied = oc.network(graphs, popularity=log).networks
    cost = 1 - remedied.mean_similarity / plain.mean_similarity
    assert result["similarity_given_up"] == pytest.approx(cost, abs=1e-6)
    assert (cost > 0.001) == ("--fix" in remedy)
    assert remedied.clicks_to_tail == after["clicks_to_tail"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fix", "novelty:weight=0.3"], "bayes"),
        (["--fix", "bayes:alpha=0.3,transform=softmax"], "no transform"),
        (["--fix", "bayes:alpha=2"], "from 0 to 1"),
        (["-o", "graph.gexf"], "extension"),
    ],
)
def test_refusals_come_before_the_log_is_read(cli, flags, message):
    assert message in cli("neighbors", "absent.csv", *flags, status=2).stderr


def test_python_gets_the_bias_table_and_the_graph(cli, log):
    cli("neighbors", log, "-k", 1, "--inverted", "--report", "bias.json")
    result = oc.audit_neighbors(log, k=1, inverted=True)
    assert oc.read_results("bias.json") == result
    assert result.graph.to_pandas().equals(oc.neighbors(log, k=1, inverted=True).to_pandas())
