import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import TAIL
from offchart._fixes.spec import parse_fix
from offchart._ranking.allowed import read_allowed
from offchart._ranking.ranker import Ranker
from tests.logs import listed, log_from, skewed_log
from tests.scores import dense_for

LOG = skewed_log(40, 90, 0.2)
CATALOG = [*LOG.item_ids[:70], "new"]
EXCLUDE = [
    *LOG.item_ids[:20],
    *((user, LOG.item_ids[30 + at]) for at, user in enumerate(LOG.user_ids)),
]
MODELS = {
    "knn": lambda: oc.item_knn(LOG, k=50),
    "own": lambda: dense_for(LOG),
    "popular": lambda: oc.popular(LOG),
    "random": lambda: oc.random(LOG),
    "export": lambda: oc.read_scores(oc.recommend(LOG, dense_for(LOG), n=90).to_pandas()),
}


def may_show(user, item):
    return item in CATALOG and item not in EXCLUDE and (user, item) not in EXCLUDE


@pytest.mark.parametrize("model", MODELS)
def test_lists_fill_up_from_the_next_candidates(model):
    scorer, allowed = MODELS[model](), read_allowed(LOG, CATALOG, EXCLUDE)
    whole = listed(Ranker(LOG, scorer, n=90).lists())
    expected = {user: [x for x in row if may_show(user, x)][:10] for user, row in whole.items()}
    assert listed(Ranker(LOG, scorer, allowed=allowed).lists()) == expected


@pytest.mark.parametrize("spec", ["prices:strength=0.6", "bayes:alpha=1", "novelty:weight=0.9"])
def test_no_fix_brings_an_item_back(spec):
    ranker = Ranker(LOG, dense_for(LOG), allowed=read_allowed(LOG, CATALOG, EXCLUDE), repeats=True)
    lists = listed(ranker.lists(parse_fix(spec)))
    assert all(may_show(user, item) for user, row in lists.items() for item in row)
    assert {len(row) for row in lists.values()} == {10}


SHOP = log_from(u1="a b", u2="a c", u3="a d")


@pytest.mark.parametrize(
    ("text", "items", "pairs"),
    [
        ("item\nb\nc\n", "ad", []),
        ("b\nc\n", "ad", []),
        ("item\n", "abcd", []),
        ("user,item\n", "abcd", []),
        ("SKU;Reason\nb;sold out\n", "acd", []),
        ("b,Boots\nc,Cap\n", "ad", []),
        ("user,item\nu1,c\n,d\n", "abc", [(0, 2)]),
        ("Product ID\tCustomer ID\nc\tu1\n", "abcd", [(0, 2)]),
        ("u1,c\nu2,b\n", "abcd", [(0, 2), (1, 1)]),
    ],
)
def test_exclusions_as_users_save_them(text, items, pairs, tmp_path):
    (tmp_path / "out.csv").write_text(text)
    allowed = read_allowed(SHOP, None, tmp_path / "out.csv")
    assert "".join(SHOP.item_ids[allowed.items(SHOP.item_ids)]) == items
    barred = allowed.barred_pairs(SHOP.user_ids, SHOP.item_ids)
    assert list(zip(*barred.nonzero(), strict=True)) == pairs
    assert allowed.sources["exclude"].sha256


def test_lists_that_match_nothing_or_leave_nothing_are_named():
    with pytest.raises(oc.InputError, match="share no item"):
        read_allowed(SHOP, ["x"], None)
    with pytest.raises(oc.InputError, match="leaves no item"):
        read_allowed(SHOP, pd.DataFrame({"item": ["a"]}), {"a"})
    assert 'such as "A"' in read_allowed(SHOP, None, ["A"]).notes[-1]


def test_the_judge_knows_only_what_may_be_shown():
    allowed = read_allowed(SHOP, ["a", "b", "c", "new"], ["a", ("u2", "b")])
    judge = Judge(SHOP, log_from(u1="c d new", u2="b"), allowed=allowed)
    assert list(judge.item_ids) == ["b", "c", "new"]
    assert judge.listeners.tolist() == [1, 1, 0]
    assert judge.parts[-1] == TAIL
    assert np.diff(judge.test_spans()).ravel().tolist() == [2, 0]
