import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array, vstack

import offchart as oc
from offchart._data.ids import Ids
from offchart._data.inputs.items import read_items
from offchart._fixes.candidates import Candidates, Top
from offchart._fixes.rule import LiveRule, PlainRule
from offchart._ranking import allocation
from offchart._ranking.allocation import meet_quotas
from offchart._ranking.live import Server
from offchart._ranking.quotas import read_quotas
from tests.logs import listed, log_from

ITEMS, N = Ids(range(120)), 5


def market(seed, users, *, genres=False, ties=False):
    """Return candidates that lean on the first sellers, and the table of items."""
    generator = np.random.default_rng(seed)
    scores = generator.lognormal(size=(users, 120)) * np.geomspace(4, 1, 120)
    items = np.argsort(-scores)[:, :40].astype(np.int32)
    values = np.take_along_axis(scores, items, axis=1)
    if ties:
        values = np.tile(1 / np.log2(np.arange(40) + 2), (users, 1))
    items[::7, 20:], items[1, 3:], items[2] = -1, -1, -1
    groups = [f"s{at // 20}" for at in range(120)]
    if genres:
        extra = (generator.choice(6, generator.integers(3), replace=False) for _ in groups)
        groups = [
            "|".join(sorted({own, *(f"s{at}" for at in more)}))
            for own, more in zip(groups, extra, strict=True)
        ]
    return Top(items, values), pd.DataFrame({"item": list(ITEMS), "seller": groups})


def quotas_of(items, quota, max_per_list):
    return read_quotas(read_items(items), "seller", quota, max_per_list).for_items(ITEMS)


def serve_live(candidates, n, *, strength, quotas=None):
    rule = LiveRule(fix="", worth=PlainRule(), strength=strength, catalogue=120)
    return Server(rule, 120, quotas).lists(Candidates(*candidates), n)


def slots_of(top, quotas):
    return np.bincount(top.items[top.items >= 0], minlength=120) @ quotas.shares


def best_total(candidates, quotas, lengths):
    """The whole linear programme, written out literally."""
    rows, places = np.nonzero(candidates.items >= 0)
    columns, total = np.arange(len(rows)), lengths.sum()
    shares = quotas.shares[candidates.items[rows, places]]
    upper, limits = [shares.T, -shares.T], [quotas.caps * total, -quotas.floors * total]
    if quotas.max_per_list:
        entries, groups = shares.nonzero()
        upper.append(csr_array((np.ones(len(entries)), (rows[entries] * 6 + groups, entries))))
        limits.append(np.full(upper[-1].shape[0], quotas.max_per_list))
    each_user = csr_array((np.ones(len(rows)), (rows, columns)))
    costs = -candidates.scores[rows, places]
    return -linprog(costs, vstack(upper), np.concatenate(limits), each_user, lengths, (0, 1)).fun


BOUNDS = {
    "a floor and a cap": {"s0": (None, 0.2), "s5": (0.12, None)},
    "all capped": {f"s{at}": (None, 0.19) for at in range(6)},
    "all exact": {f"s{at}": (1 / 6, 1 / 6) for at in range(6)},
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "ties", "genres", "two in a list", "sampled"])
@pytest.mark.parametrize("bounds", BOUNDS)
@pytest.mark.parametrize("users", [25, 200])
def test_quotas_are_met_at_the_cost_of_the_linear_programme(users, bounds, kind, monkeypatch):
    if kind == "sampled":
        monkeypatch.setattr(allocation, "_SAMPLED_USERS", 20)
    candidates, items = market(users, users, genres=kind == "genres", ties=kind == "ties")
    quotas = quotas_of(items, BOUNDS[bounds], 2 if "two" in kind else None)
    top = meet_quotas(candidates, quotas, N)
    lengths, slots = (top.items >= 0).sum(axis=1), slots_of(top, quotas)
    assert (lengths[3:] == N).all()
    assert (slots > quotas.floors * lengths.sum() - 1).all()
    assert (slots < quotas.caps * lengths.sum() + 1).all()
    assert top.scores.sum() == pytest.approx(best_total(candidates, quotas, lengths), rel=0.01)
    assert (np.diff(top.scores[3:]) <= 0).all()
    for row, offered in zip(top.items[3:], candidates.items[3:], strict=True):
        assert len(set(row) & set(offered)) == N
        assert not quotas.max_per_list or np.bincount(row // 20).max() <= 2


def test_quotas_that_hold_already_change_nothing():
    candidates, items = market(0, 50)
    quotas = quotas_of(items, {"s0": (0.01, 0.99)}, None)
    assert np.array_equal(meet_quotas(candidates, quotas, N).items, candidates.items[:, :N])


def test_a_limit_for_each_list_fills_up_from_the_next_candidates():
    candidates = Top(np.array([[1, 0, 2, 21, 40]], np.int32), np.array([[4.0, 5, 3, 2, 1]]))
    quotas = quotas_of(market(0, 5)[1], None, 1)
    assert meet_quotas(candidates, quotas, 4).items.tolist() == [[0, 21, 40, -1]]
    live = serve_live(candidates, 4, strength=0, quotas=quotas)
    assert live.items.tolist() == [[0, 21, 40, -1]]


@pytest.mark.parametrize("users", [25, 400])
def test_an_impossible_quota_names_the_group_and_what_is_possible(users):
    candidates, items = market(0, users)

    def meet(**bounds):
        return meet_quotas(candidates, quotas_of(items, bounds, None), N)

    total = np.minimum((candidates.items >= 0).sum(axis=1), N).sum()
    most = np.minimum((candidates.items >= 100).sum(axis=1), N).sum()
    with pytest.raises(oc.InputError, match=f'"s5".*highest.*, {most:,} of {total:,} slots'):
        meet(s5=((most + 2) / total, None))
    assert (meet(s5=(most / total, None)).items >= 100).sum() == most
    with pytest.raises(oc.InputError, match=r'together.*"s\d"'):
        meet(**{f"s{at}": (None, 0.15) for at in range(6)})
    with pytest.raises(oc.InputError, match="sum to 120%"):
        meet(s0=(0.6, None), s1=(0.6, None))
    with pytest.raises(oc.InputError, match=r'"s9".*0%'):
        meet(s9=(0.1, None))


@pytest.mark.parametrize(
    "text",
    [
        "seller,min_share,max_share\ns0,,0.2\ns5,0.125,\n",
        "Max Share;Seller;Min Share\n20%;S0;\n\n100 %;s5;12,5%\n",
    ],
)
def test_quota_files_as_users_save_them(text, tmp_path):
    (tmp_path / "quota.csv").write_text(text)
    quotas = quotas_of(market(0, 5)[1], tmp_path / "quota.csv", None)
    assert (quotas.floors.tolist(), quotas.caps.tolist()) == ([0] * 5 + [0.125], [0.2] + [1] * 5)


@pytest.mark.parametrize(
    ("rows", "message"),
    [("s0,20,", "line 2.*25%"), ("s0,0.3,0.2", "above its cap"), ("s0,0.1,\ns0,,0.5", "two rows")],
)
def test_bad_quota_files_are_refused(rows, message, tmp_path):
    (tmp_path / "quota.csv").write_text(f"seller,min_share,max_share\n{rows}\n")
    with pytest.raises(oc.InputError, match=message):
        quotas_of(market(0, 5)[1], tmp_path / "quota.csv", None)


def test_live_serving_follows_its_formula():
    candidates, _ = market(3, 60)
    slots, expected = np.zeros(120), []
    for items, worth in zip(*candidates, strict=True):
        even = (slots.sum() + N) / 120
        value = {i: w + 9 / (1 + slots[i] / even) for i, w in zip(items, worth, strict=True)}
        best = sorted(items[items >= 0], key=lambda item: -value[item])[:N]
        slots[best] += 1
        expected.append(best + [-1] * (N - len(best)))
    assert serve_live(candidates, N, strength=9).items.tolist() == expected


@pytest.mark.parametrize("genres", [False, True])
@pytest.mark.parametrize("bounds", BOUNDS)
def test_live_serving_tracks_quotas_at_little_more_than_the_least_cost(bounds, genres):
    candidates, items = market(1, 2000, genres=genres)
    quotas = quotas_of(items, BOUNDS[bounds], None)
    top = serve_live(candidates, N, strength=0, quotas=quotas)
    shares = slots_of(top, quotas) / (top.items >= 0).sum()
    assert np.abs(np.clip(shares, quotas.floors, quotas.caps) - shares).max() < 0.003
    served = (candidates.items[:, :, None] == top.items[:, None]).any(2) & (candidates.items >= 0)
    assert candidates.scores[served].sum() > 0.98 * meet_quotas(candidates, quotas, N).scores.sum()


LOG = log_from(u1="x", u2="a b c x")
EXPORT = pd.DataFrame({"user": "u1", "item": ["a", "b", "c"], "score": [3.0, 2.0, 1.0]})


def shown(rows, **rules):
    items = pd.DataFrame(
        [*rows, ("b", "Rap"), ("c", "Pop"), ("x", "Explicit")], columns=["item", "genre"]
    )
    return listed(oc.recommend(LOG, EXPORT, n=2, items=items, cap_by="genre", **rules))["u1"]


@pytest.mark.parametrize(
    "cells",
    [
        ["Rap", "Explicit"],
        ["explicit"],
        [" EXPLICIT "],
        ["Explicit|Rap"],
        ["Explicit;Rap"],
        ["Explicit, Rap"],
        ["['Explicit', 'Rap']"],
    ],
)
def test_a_cap_of_0_holds_however_the_table_lists_groups(cells):
    assert shown([("a", cell) for cell in cells], quota={"Explicit": (None, 0)}) == ["b", "c"]


def test_a_name_with_a_comma_stays_whole():
    rows = [("a", "Earth, Wind & Fire")]
    assert shown(rows, quota={"Earth, Wind & Fire": (None, 0)}) == ["b", "c"]
    assert shown(rows, quota={"Explicit": (None, 0)}) == ["a", "b"]
