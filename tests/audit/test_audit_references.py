"""The audit against figures that others computed."""

import csv

import pytest

import offchart as oc

# A separate float64 implementation, averaged over six tie orders.
LASTFM = [
    ("user-knn:k=100", None, 0.1584, 0.8832, 0.0054, 0.0297),
    ("user-knn:k=100,inverted=true", None, 0.1724, 0.9201, 0.0212, 0.1019),
    ("user-knn:k=100", "bayes:alpha=0.3", 0.1743, 0.9133, 0.0194, 0.1062),
    ("user-knn:k=100", "bayes:alpha=0.5", 0.1276, 0.9605, 0.1432, 0.3366),
    ("item-knn:k=10", None, 0.1329, 0.9217, 0.0573, 0.2134),
    ("item-knn:k=10,inverted=true", None, 0.1418, 0.9314, 0.0670, 0.2447),
    ("item-knn:k=10", "bayes:alpha=0.3", 0.0849, 0.9725, 0.2813, 0.4924),
]
ELLIOT_RUNS = {"itemknn": "ItemKNN", "ease": "EASER", "rp3beta": "RP3beta", "mostpop": "MostPop"}
ELLIOT_COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "nDCGRendle2020",
    "evenness": "Gini",
    "mean_popularity": "ARP",
    "covered_items": "ItemCoverage",
}


@pytest.fixture(scope="module")
def lastfm(data):
    return [oc.read_interactions(data / f"lastfm-2k/{name}.tsv") for name in ("train", "test")]


@pytest.mark.parametrize(("model", "fix", "precision", "epc", "evenness", "coverage"), LASTFM)
def test_lastfm(lastfm, model, fix, precision, epc, evenness, coverage):
    train, test = lastfm
    (found,) = oc.sweep(train, f"{model},fallback=none", [fix], test=test).frontier
    assert (found.precision, found.epc) == pytest.approx((precision, epc), abs=0.002)
    assert (found.evenness, found.catalog_coverage) == pytest.approx((evenness, coverage), rel=0.04)


def test_elliots_runs_give_its_published_figures(data):
    folder = data / "elliot-runs"
    with (folder / "elliot-metrics-at-10.tsv").open() as file:
        published = {
            row["model"].split("_")[0]: row for row in csv.DictReader(file, delimiter="\t")
        }
    runs = [folder / f"{run}.tsv" for run in ELLIOT_RUNS]
    result = oc.audit(folder / "train.tsv", runs, test=folder / "test.tsv", experiments=False)
    assert [each.name for each in result.recommenders] == list(ELLIOT_RUNS)
    for each in result.recommenders:
        row = published[ELLIOT_RUNS[each.name]]
        expected = {key: float(row[column]) for key, column in ELLIOT_COLUMNS.items()}
        assert each.model_dump(include={*expected}) == pytest.approx(expected, abs=1e-9, rel=0)
