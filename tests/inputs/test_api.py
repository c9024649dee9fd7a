"""Every function takes a recommender, and test data, in the same forms."""

from pathlib import Path

import pandas as pd
import pytest

import offchart as oc
from tests.logs import simulated_log


@pytest.fixture(scope="module")
def logs():
    return oc.split(simulated_log(300, 200, 6000))


@pytest.fixture(scope="module")
def tuning(logs):
    return oc.tune(logs[0], "item-knn:k=20", test=logs[1], max_loss=0.2, families="prices")


@pytest.mark.slow
@pytest.mark.parametrize("form", ["text", "path", "frame", "lists"])
def test_an_export_is_a_path_or_a_table(logs, tmp_path, form):
    train, test = logs
    lists, path = oc.recommend(train, "item-knn:k=20", n=100), tmp_path / "top.parquet"
    lists.write(path)
    given = {"text": str(path), "path": path, "frame": lists.to_pandas(), "lists": lists}[form]
    for call in (
        lambda model: oc.audit(train, {"a": model}, test=test, experiments=False),
        lambda model: oc.sweep(train, model, [None], test=test),
        lambda model: oc.tune(train, model, test=test, families="bayes"),
        lambda model: oc.recommend(train, model),
        lambda model: oc.audience(train, model, per_item=2),
    ):
        tables = (call(each).to_pandas() for each in (given, oc.read_scores(path)))
        pd.testing.assert_frame_equal(*(t.drop(columns="name", errors="ignore") for t in tables))


def test_tune_does_not_split_the_log_for_an_export_given_as_text(logs, tmp_path):
    oc.recommend(logs[0], "popular", n=100).write(tmp_path / "top.csv")
    with pytest.raises(oc.InputError, match="needs test="):
        oc.tune(logs[0], str(tmp_path / "top.csv"))


def test_notes_tell_two_data_frames_apart():
    log = pd.DataFrame({"user": ["a", "a", "b"], "item": ["x", "y", "x"]})
    test = pd.DataFrame({"user": ["b", "c"], "item": ["y", "x"]})
    notes = oc.audit(log, "popular", test=test).notes
    assert any(
        "the test log has 1 cold user of 2, with no row in the log" in note for note in notes
    )


def test_a_result_prints_as_an_outline(tuning):
    assert str(tuning) == repr(tuning)
    assert "max_loss=0.2" in str(tuning)
    assert len(str(tuning)) < 700 < len(tuning.to_json()) / 10


def test_a_policy_says_when_it_is_used_otherwise_than_tuned(logs, tuning):
    def notes(model, n):
        return " ".join(oc.recommend(logs[0], model, fix=tuning.policy, n=n).notes)

    assert "was tuned" not in notes("item-knn:k=20", 10)
    with pytest.raises(oc.WithheldError, match="does not fit this batch"):
        notes("user-knn", 10)
    assert "n= replaces what the policy was tuned with" in notes("item-knn:k=20", 5)


def test_what_is_no_fix_is_refused_with_the_way_to_a_policy(logs, tuning):
    for fix in (tuning, Path("policy")):
        with pytest.raises(oc.InputError, match="read_policy"):
            oc.recommend(logs[0], "popular", fix=fix)


def test_an_unused_item_table_changes_no_list(logs):
    items = pd.DataFrame({"item": list(logs[0].item_ids)})
    lists = oc.recommend(logs[0], "popular", items=items).to_pandas()
    assert lists.equals(oc.recommend(logs[0], "popular").to_pandas())
