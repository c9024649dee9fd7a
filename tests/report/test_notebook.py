import altair as alt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import offchart as oc
from offchart._data.ids import Ids
from offchart._data.tables.frames import with_original_ids
from offchart._data.tables.output import Coded
from tests.logs import log_from
from tests.report.pages import MARKUP, NAMES, SAMPLES, details, stored_tail

STORED = sorted(path for path in SAMPLES.glob("*-v1.json"))


@pytest.fixture(scope="module")
def numbered():
    random = np.random.default_rng(0)
    users, items = random.integers(30, size=300), random.integers(100, 140, size=300)
    return pd.DataFrame({"user": users, "item": items.astype(np.int32)})


def test_ids_come_back_in_their_own_type(numbered):
    log = oc.read_interactions(numbered)
    tables = [log, oc.recommend(log, "popular"), oc.audience(log, "popular", per_item=3)]
    for table in tables:
        assert isinstance(table.to_pandas()["item"][0], str)
        frame = table.to_pandas(original_ids=True)
        assert (frame["user"].dtype, frame["item"].dtype) == (np.int64, np.int32)
        assert frame["item"].astype(str).tolist() == table.to_pandas()["item"].tolist()
    assert oc.neighbors(log, k=2).to_polars(original_ids=True)["target"].dtype.is_integer()


def test_an_id_that_is_not_of_the_type_is_an_error_only_where_it_occurs():
    labels = Ids(["7", "new"]).labels
    columns = with_original_ids({"item": Coded(labels, np.array([0, -1]), pa.int64())})
    assert columns["item"].to_pylist() == [7, None]
    with pytest.raises(oc.InputError, match="not all are of the type int64"):
        with_original_ids({"item": Coded(labels, np.array([1]), pa.int64())})


def test_tables_show_their_size_and_first_rows_as_text():
    log = oc.read_interactions(pd.DataFrame({"user": list("aab"), "item": [MARKUP, "x", "x"]}))
    assert "3 rows, 2 different users, 2 different items" in log._repr_html_()
    for table in log, oc.neighbors(log, k=1), oc.recommend(log, "popular"):
        assert "&lt;img src=x" in table._repr_html_()
        assert "<img" not in table._repr_html_()


@pytest.mark.slow
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_every_stored_result_shows_itself_and_gives_charts(path):
    result = oc.read_results(path)
    assert "<table" in result._repr_html_()
    assert "<script" not in result._repr_html_()
    assert all(isinstance(each, alt.Chart | alt.LayerChart) for each in result.charts().values())
    with pytest.raises(oc.InputError, match="JSON does not store it"):
        result.to_pandas("items")


@pytest.mark.slow
def test_a_chart_can_be_restyled():
    chart = next(iter(oc.read_results(SAMPLES / "sweep-v1.json").charts().values()))
    spec = chart.properties(width=300, title="Mine").configure_axis(grid=False).to_dict()
    assert (spec["width"], spec["title"], spec["config"]["axis"]["grid"]) == (300, "Mine", False)


def test_full_tables_are_frames_and_files_but_no_part_of_the_json(tmp_path):
    stored = stored_tail()
    result = stored_tail(details=details())
    assert (result, result.to_json()) == (stored, stored.to_json())
    assert result.to_pandas("items")["name"].tolist() == NAMES
    assert result.to_polars("users")["user"].to_list() == ["not-sampled", "user-17"]
    result.write(tmp_path / "groups.csv", table="groups")
    assert (tmp_path / "groups.csv").read_text() == "seller,slots\n+seller,77\n"
    with pytest.raises(oc.InputError, match=r"It has: .*items, groups, users"):
        result.to_pandas("sellers")


def test_tables_of_an_evaluation_match_a_count_by_hand():
    train = log_from(ann="a b", bob="a c", cy="a", di="b d", eve="b")
    test = log_from(ann="c", bob="d", cy="b")
    table = pd.DataFrame({"item": list("abcd"), "name": list("ABCD"), "seller": list("XXYY")})
    result = oc.audit(train, {"now": "popular"}, test=test, n=1, items=table, by="seller")
    lists = oc.recommend(train, "popular", n=1).to_pandas().set_index("user")["item"]
    first = lists["ann"]  # c and d tie
    items, groups, users = map(result.to_pandas, ("items", "groups", "users"))
    assert items["popularity"].tolist() == [3, 3, 1, 1]
    assert items["slots_now"].tolist() == [0, 2, first == "c", first == "d"]
    assert items["name"].tolist() == list("ABCD")
    assert groups[["popularity", "slots_now", "items"]].values.tolist() == [[6, 2, 2], [2, 1, 2]]
    assert users["history"].tolist() == [2, 2, 1]
    assert users["hits_now"].tolist() == [first == "c", 0, 1]
    # With no graph given, the neighbours are those by cosine: a has c (0.58) and then b (0.33).
    similar = result.details.items.deferred_lists()
    assert list(result.details.items.ids[similar.items[0]]) == ["c", "b"]
