import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, eye_array, vstack

import offchart as oc
from offchart._models import forecast, models, similarity
from tests.logs import log_of, skewed_log


def with_robots(robots, items=200_000):
    """Return a log in which each user has one item, and the first few have them all."""
    return vstack([csr_array(np.ones((robots, items))), eye_array(items)])


class BegunError(Exception):
    pass


@pytest.fixture
def stop_at_the_search(monkeypatch):
    def stop(*arguments, **keywords):
        raise BegunError

    monkeypatch.setattr(similarity, "nearest", stop)


@pytest.fixture
def every_job_is_long(monkeypatch):
    monkeypatch.setattr(forecast, "_LONG_SECONDS", 0)


@pytest.mark.parametrize("of", ["items", "users"])
def test_the_operations_of_a_search_are_those_of_a_plain_product(of):
    log = skewed_log(30, 40, 0.2)
    cells = (log.matrix.toarray() != 0).astype(int)
    cells = cells.T if of == "items" else cells
    assert forecast.search_work(log, of, 5).operations == (cells @ cells.T).sum()


JOBS = {
    "item_knn": oc.item_knn,
    "user_knn": oc.user_knn,
    "rp3beta": oc.rp3beta,
    "ease": oc.ease,
    "als": oc.als,
    "neighbors": oc.neighbors,
    "audit": oc.audit,
    "recommend": lambda log: oc.recommend(log, "item-knn"),
    "tune": lambda log: oc.tune(log, "item-knn", test=skewed_log(200, 100, 0.2, seed=1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_a_job_is_announced_once_and_only_if_it_is_long(job, caplog, request):
    log = skewed_log(200, 100, 0.2)
    JOBS[job](log)
    assert "will take" not in caplog.text
    request.getfixturevalue("every_job_is_long")
    JOBS[job](log)
    assert caplog.text.count("of memory beside the log") == 1
    assert "square" not in caplog.text


@pytest.mark.usefixtures("stop_at_the_search")
@pytest.mark.parametrize(
    ("job", "transposed", "who", "keyword"),
    [
        (oc.item_knn, False, "One user, with 200,000 items", "max_user_items="),
        (oc.neighbors, False, "One user, with 200,000 items", "max_user_items="),
        (oc.user_knn, True, 'The item "i0", with 200,000 users', "max_item_users="),
    ],
)
def test_an_outlier_is_named_before_the_search_begins(job, transposed, who, keyword, caplog):
    log = log_of(with_robots(1).T if transposed else with_robots(1))
    with oc.workers(threads=1), pytest.raises(BegunError):
        job(log)
    estimate, outlier = caplog.messages
    assert "40 billion operations" in estimate
    assert all(words in outlier for words in (who, "% of that work", f"{keyword}450)."))


@pytest.mark.usefixtures("stop_at_the_search")
def test_a_robot_is_not_blamed_for_a_search_that_it_does_not_slow(caplog):
    with oc.workers(threads=1), pytest.raises(BegunError):
        oc.neighbors(log_of(with_robots(1)), of="users")
    assert not caplog.messages


def test_several_robots_are_counted_with_their_share():
    log = log_of(with_robots(3, items=5000))
    work = forecast.search_work(log, "items", 1, values=True)
    assert work.outliers.ids == ["u0", "u1", "u2"]
    assert work.outliers.seconds / work.seconds == pytest.approx(1, abs=0.01)


@pytest.mark.slow
@pytest.mark.usefixtures("every_job_is_long")
def test_the_flag_that_the_terminal_names_leaves_the_robot_out(cli):
    pairs = [("robot", item) for item in range(3000)] + [(i // 2, i) for i in range(3000)]
    pd.DataFrame(pairs, columns=["user", "item"]).to_csv("log.csv", index=False)
    before, _, advice = cli("neighbors", "log.csv").stderr.partition("read the log with ")
    assert "robot" not in before
    flag, cap = advice.partition(".")[0].split()
    capped = cli("neighbors", "log.csv", flag, cap, "--verbose").stderr
    assert "skipped 3,000 rows of 1 user with more than 77 items" in capped
    assert "square" not in capped


def test_models_that_are_planned_together_share_one_search(monkeypatch):
    log, widths = skewed_log(80, 60, 0.2), []

    def search(*arguments, k, **keywords):
        widths.append(k)
        return similarity.cosine_neighbors(*arguments, k=k, **keywords)

    alone = oc.audit(log, "user-knn:k=3", experiments=False).recommenders[0]
    monkeypatch.setattr(models, "cosine_neighbors", search)
    both = oc.audit(log, ["user-knn:k=3", "user-knn:k=30"], experiments=False, max_k=10)
    assert widths == [30, 10]
    assert both.recommenders[0] == alone
