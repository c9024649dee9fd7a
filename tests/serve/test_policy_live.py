import itertools
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import listed, tie
from tests.scores import Dense, candidates, dense_for
from tests.serve.policies import LOG, SAMPLE, fitted

SCORER = dense_for(LOG)
REQUESTS = {
    user: tuple(zip(*pairs, strict=True))
    for user, pairs in sorted(candidates(LOG, SCORER, 400).items(), key=lambda each: tie(each[0]))
    if pairs
}
SELLERS = pd.DataFrame(
    {"item": list(LOG.item_ids), "seller": [f"s{at % 5}" for at in range(len(LOG.item_ids))]}
)
NEVER = 10**15
# It has not seen the first 20 items.
EARLIER = Dense(SCORER.user_ids, SCORER.item_ids[20:], SCORER.table[:, 20:])


@pytest.fixture(scope="module")
def policy():
    return fitted("prices:strength=0.4", EARLIER, live="prices:strength=0.6")


def serve(live, users=REQUESTS):
    return {user: live.rerank(*REQUESTS[user])[0] for user in users}


@pytest.mark.parametrize(
    "rules",
    [{}, {"items": SELLERS, "by": "seller", "quota": {"s0": (0.3, None)}, "max_per_list": 4}],
)
@pytest.mark.parametrize(
    ("frozen", "live"),
    [
        ("bayes:alpha=0.5", None),
        (None, "chance:strength=0.5"),
        ("chance:strength=0.3", "prices:strength=0.5"),
        (None, oc.Prices(strength=0.5, by="seller", items=SELLERS)),
    ],
)
def test_a_live_object_gives_the_lists_of_recommend_live(frozen, live, rules, tmp_path):
    fitted(frozen, EARLIER, live=live).write(tmp_path)
    policy = oc.read_policy(tmp_path)
    batch = listed(oc.recommend(LOG, SCORER, fix=policy, live=True, force=True, **rules))
    assert serve(policy.live(half_life=NEVER, **rules)) == {user: batch[user] for user in REQUESTS}
    assert batch != listed(oc.recommend(LOG, SCORER))


def test_a_policy_of_format_1_ranks_live_as_it_does_frozen_and_still_counts():
    live = oc.read_policy(SAMPLE).live(half_life=NEVER)
    for _ in range(3):
        items, scores = live.rerank([7, "new", "007"], [3.0, 1.0, 5.0])
        assert (items, scores.tolist()) == ([7, "007", "new"], [2.5, 2.0, 1.0])
    assert live.exposure() == pytest.approx({"7": 3, "007": 3, "new": 3})


def test_the_same_request_gets_other_items_in_time_unless_its_dial_is_0(policy):
    live, request = policy.live(), next(iter(REQUESTS.values()))
    assert len({item for _ in range(20) for item in live.rerank(*request)[0]}) > 15
    assert live.rerank(*request, dial=0)[0] == list(request[0][:10])


def test_a_slot_counts_half_after_each_half_life_however_many_have_passed(policy):
    live = policy.live(half_life=1)
    for item in ["b"] * 1100 + ["a", "b"]:
        live.rerank([item], [1])
    assert live.exposure() == pytest.approx({"a": 0.25, "b": 0.75})


def test_threads_lose_no_count(policy):
    live = policy.live(half_life=NEVER)
    with ThreadPoolExecutor(8) as pool:
        served = list(pool.map(lambda request: live.rerank(*request)[0], [*REQUESTS.values()] * 8))
    counts = pd.Series([item for items in served for item in items]).value_counts()
    assert live.exposure() == pytest.approx(counts.to_dict())


def test_a_restart_loses_nothing(policy, tmp_path):
    rules = {"items": SELLERS, "by": "seller", "quota": {"s0": (0.4, None)}, "half_life": 50}
    first, second, users = policy.live(**rules), policy.live(**rules), list(REQUESTS)
    serve(first, users[:30])
    first.save(tmp_path / "counts.json")
    second.restore(tmp_path / "counts.json")
    assert serve(second, users[30:]) == serve(first, users[30:])


def test_replicas_count_each_slot_once_however_they_merge(policy, tmp_path):
    a, b, c = (policy.live(half_life=NEVER) for _ in range(3))
    users, shown = list(REQUESTS), []
    for turn in range(3):
        for at, replica in enumerate((a, b, c)):
            shown += serve(replica, users[3 * turn + at :: 9]).values()
        a.save(tmp_path / f"{turn}.json")
        for into, other in (b, a), (c, b), (a, c), (b, c), (b, b), (c, tmp_path / "0.json"):
            into.merge(other)
    counts = pd.Series(np.concatenate(shown)).value_counts().to_dict()
    assert [each.exposure() for each in (a, b, c)] == [pytest.approx(counts)] * 3


def test_unknown_ids_cannot_use_up_the_memory(policy, monkeypatch):
    monkeypatch.setattr("offchart._serve.live._MOST_NEW_ITEMS", 5)  # A million would be slow.
    live = policy.live()
    for start in range(0, 100, 10):
        assert len(set(live.rerank(range(start, start + 10), range(10))[0])) == 10
    assert len(live.exposure()) == 5


def test_a_file_that_holds_no_counts_is_refused(policy):
    with pytest.raises(oc.InputError, match="damaged at replicas"):
        policy.live().restore(SAMPLE / "policy.json")


def restarted(policy, path, item, half_life=NEVER):
    """Go on from a file, show one item, and save to the same file."""
    live = policy.live(half_life=half_life)
    if path.exists():
        live.restore(path)
    live.rerank([item], [1])
    live.save(path)
    return live


def merged(policy, *paths):
    live = policy.live(half_life=NEVER)
    for path in paths:
        live.merge(path)
    return live.exposure()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("before", [0, 3])
def test_each_forked_worker_counts_for_itself(before, policy, tmp_path):
    live = policy.live(half_life=NEVER)
    for _ in range(before):
        live.rerank(["parent"], [1])
    for name in "ab":
        with warnings.catch_warnings(action="ignore"):  # Other tests leave threads behind.
            child = os.fork()
        if child == 0:
            try:
                live.rerank([name], [1])
                live.save(tmp_path / name)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    expected = pytest.approx({"a": 1, "b": 1} | ({"parent": before} if before else {}))
    assert merged(policy, tmp_path / "a", tmp_path / "b") == expected
    for name in "ab":
        live.merge(tmp_path / name)
    assert live.exposure() == expected


def test_the_files_of_live_and_dead_replicas_merge_alike_in_any_order(policy, tmp_path):
    paths = dead, alive, heir = [tmp_path / name for name in ("dead", "alive", "heir")]
    restarted(policy, dead, "d", half_life=10)
    heir.write_bytes(dead.read_bytes())
    for _ in range(3):
        restarted(policy, heir, "h", half_life=10)
    live = policy.live(half_life=10)
    live.merge(dead)
    serve(live, list(REQUESTS)[:20])
    live.save(alive)
    first, *others = (merged(policy, *order) for order in itertools.permutations(paths))
    assert others == [pytest.approx(first)] * 5
    assert 0 < first["d"] < 1


def test_300_restarts_lose_no_count_and_the_file_stays_small(policy, tmp_path):
    path, live = tmp_path / "counts.json", policy.live(half_life=NEVER)
    serve(live)
    live.save(path)
    before, sizes = live.exposure(), [path.stat().st_size]
    for _ in range(300):
        live = restarted(policy, path, "x")
        sizes.append(path.stat().st_size)
    assert live.exposure() == pytest.approx(before | {"x": 300})
    assert max(sizes) < min(sizes[0] + 5000, 1.1 * sizes[150])


def test_replicas_that_start_from_one_file_count_it_once(policy, tmp_path):
    paths = seed, *replicas = [tmp_path / name for name in ("seed", "a", "b")]
    for _ in range(10):
        restarted(policy, seed, "s")
    for path in replicas:
        path.write_bytes(seed.read_bytes())
        for _ in range(3):
            restarted(policy, path, path.name)
    assert sum(merged(policy, *paths).values()) == pytest.approx(16, rel=1e-4)


def test_a_replica_may_restore_its_own_file(policy, tmp_path):
    live = restarted(policy, tmp_path / "counts.json", "a")
    live.restore(tmp_path / "counts.json")
    live.save(tmp_path / "counts.json")
    again = restarted(policy, tmp_path / "counts.json", "b")
    assert again.exposure() == pytest.approx({"a": 1, "b": 1})
