"""The first screens of `network` and `neighbors`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.network.test_page_views import simulated

COUNTS = {str(item): 1000 / (item + 1) ** 1.1 for item in range(200)}


def brief(result):
    return result.summary().brief


def tones(result):
    return {each.subject: each.tone for each in brief(result).assessments}


def linking_to(*targets, sources=range(200)):
    edges = [(source, target) for source in sources for target in targets]
    return pd.DataFrame(edges, columns=["source", "target"])


def test_each_network_gets_a_verdict_by_name_and_the_worst_sets_the_tone():
    graphs = {"wide": linking_to(0, 197, 198, 199), "narrow": linking_to(0, 1, 2, 3)}
    result = oc.network(graphs, popularity=COUNTS)
    screen = brief(result)
    assert (screen.verdict, screen.tone) == ('"narrow" traps people among the hits.', "bad")
    assert tones(result) == {"narrow": "bad", "wide": "good"}
    assert "offchart tune LOG --test TEST --network EDGES" in screen.remedy


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_networks_changes_no_verdict_and_no_figure(seed):
    train, test = simulated(seed)
    random = np.random.default_rng(seed)
    graphs = {
        name: oc.neighbors(train, k=4, fix=oc.Bayes(alpha))
        for name, alpha in zip("abc", random.random(3), strict=True)
    }
    graphs["twin"] = graphs["a"]

    def said(names):
        result = oc.network({name: graphs[name] for name in names}, popularity=train, test=test)
        screen = brief(result)
        words = replace(
            screen, assessments=sorted(screen.assessments, key=lambda each: each.subject)
        )
        figures = {each.name: each for each in result.networks}
        return words, result.summary().highlights, result.most_open, figures

    expected = said(graphs)
    for names in [*graphs][::-1], random.permutation([*graphs]).tolist():
        assert said(names) == expected


def test_dead_ends_are_in_the_headline():
    # Half stop at item 199, and the rest go back and forth between items 150 and 151.
    edges = pd.concat([linking_to(150, 199, sources=range(150)), linking_to(151, sources=[150])])
    edges.loc[-1] = 151, 150
    screen = brief(oc.network({"g": edges}, popularity=COUNTS))
    assert screen.verdict.endswith("but 50% of walks stop at a dead end within 5 clicks.")
    assert screen.tone == "caution"
    assert "No change" not in str(screen)


def test_the_dead_ends_of_the_spotify_network(data):
    folder, reading = data / "spotify-network", oc.Reading(value_col="followers")
    result = oc.network(folder / "edges.csv", popularity=folder / "artists.csv", reading=reading)
    assert result.networks[0].reach.at_dead_end == pytest.approx(0.259, abs=5e-4)
    assert "dead end" in brief(result).verdict


def test_neighbors_and_network_give_one_verdict(data):
    log = oc.read_interactions(data / "lastfm-2k/user_artists.dat")
    built = oc.audit_neighbors(log, k=20)
    audited = oc.network({"standard": built.graph}, popularity=log)
    assert built.networks == audited.networks
    assert built.summary().brief == audited.summary().brief
    assert "traps people" in brief(built).verdict


def test_a_remedy_is_given_its_held_out_cost_or_none(data):
    train, test = (data / f"lastfm-2k/{part}.tsv" for part in ("train", "test"))
    result = oc.audit_neighbors(train, test=test, k=10, fix="bayes:alpha=0.5")
    before, after = result.networks
    lost = after.precision_change
    assert lost.difference == pytest.approx(after.precision / before.precision - 1)
    assert lost.low < lost.difference < lost.high < -0.5 < -result.similarity_given_up
    screen = brief(result)
    assert f"{lost.difference:.1%}" in screen.cost
    assert sorted(tones(result).values()) == ["bad", "caution"]
    (section,) = (each for each in result.sections() if each.title == "From the hits to the tail")
    assert f"takes {after.clicks_to_tail_on_graph} click" in section.parts[1]

    untested = oc.audit_neighbors(simulated(0)[0], fix="bayes:alpha=0.5").summary()
    assert untested.brief.cost.startswith("Not measured")
    assert "similarity" not in str([untested.brief, untested.findings])


@pytest.mark.parametrize(
    "command",
    [
        ("network", "users.csv", "--popularity", "log.csv", "-o"),
        ("neighbors", "log.csv", "--inverted", "--report"),
    ],
)
def test_a_network_of_users_names_none_unless_asked(cli, command):
    rows = [f"{user},{item}" for user in ("Zelda", "zelda", "zeldb") for item in "abc"]
    Path("log.csv").write_text("\n".join(["user,item", *rows, "zeldc,a"]))
    Path("users.csv").write_text("source,target\nZelda,zelda\nzelda,zeldb\nZELDB,zelda\n")
    for file in "r.json", "r.html":
        run = cli(*command, file, "--of", "users")
        assert "zeld" not in (run.output + Path(file).read_text()).lower()
    shown = cli(*command, "r.json", "--of", "users", "--show-users", "--json").stdout
    assert json.loads(shown)["networks"][0]["hubs"][0]["id"].lower().startswith("zeld")


def test_a_result_of_release_1_0_gets_its_verdict():
    result = oc.read_results(Path(__file__).parents[1] / "samples/network-v1.json")
    (network,) = result.networks
    assert network.reach.in_tail == network.surfing.graph[5][2]
    assert result.most_open == network.name
    assert list(result.to_pandas("transitions"))[1:] == ["from", "to_head", "to_mid", "to_tail"]
