import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import TAIL
from offchart._ranking.allowed import read_allowed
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
    scorer = MODELS[model]()
    whole = listed(oc.recommend(LOG, scorer, n=90))
    expected = {user: [x for x in row if may_show(user, x)][:10] for user, row in whole.items()}
    assert listed(oc.recommend(LOG, scorer, catalog=CATALOG, exclude=EXCLUDE)) == expected


@pytest.mark.parametrize("spec", ["prices:strength=0.6", "bayes:alpha=1", "novelty:weight=0.9"])
def test_no_fix_brings_an_item_back(spec):
    rules = {"catalog": CATALOG, "exclude": EXCLUDE, "repeats": True}
    lists = listed(oc.recommend(LOG, dense_for(LOG), fix=spec, **rules))
    assert all(may_show(user, item) for user, row in lists.items() for item in row)
    assert {len(row) for row in lists.values()} == {10}


SHOP = log_from(u1="a b", u2="a c", u3="a d")


@pytest.mark.parametrize(
    ("text", "items", "pairs"),
    [
        ("item\nb\nc\n", "ad", []),
        ("b\nc\n", "ad", []),
        ("", "abcd", []),
        ("\n", "abcd", []),
        ("item\n", "abcd", []),
        ("user,item\n", "abcd", []),
        ("SKU;Reason\nb;sold out\n", "acd", []),
        ("b,Boots\nc,Cap\n", "ad", []),
        ("user,item\nu1,c\n,d\n", "abc", [("u1", "c")]),
        ("Product ID\tCustomer ID\nc\tu1\n", "abcd", [("u1", "c")]),
        ("u1,c\nu2,b\n", "abcd", [("u1", "c"), ("u2", "b")]),
    ],
)
def test_exclusions_as_users_save_them(text, items, pairs, tmp_path):
    (tmp_path / "out.csv").write_text(text)
    lists = oc.recommend(SHOP, "popular", repeats=True, exclude=tmp_path / "out.csv")
    assert {user: set(row) for user, row in listed(lists).items()} == {
        user: {item for item in items if (user, item) not in pairs} for user in SHOP.user_ids
    }


def test_lists_that_match_nothing_or_leave_nothing_are_named():
    with pytest.raises(oc.InputError, match="share no item"):
        oc.recommend(SHOP, "popular", catalog=["x"])
    with pytest.raises(oc.InputError, match="leaves no item"):
        oc.recommend(SHOP, "popular", catalog=pd.DataFrame({"item": ["a"]}), exclude={"a"})
    notes = oc.recommend(SHOP, "popular", exclude=["A"]).notes
    assert any(note.startswith("Warning") and 'such as "A"' in note for note in notes)


def test_the_judge_knows_only_what_may_be_shown():
    allowed = read_allowed(SHOP, ["a", "b", "c", "new"], ["a", ("u2", "b")])
    judge = Judge(SHOP, log_from(u1="c d new", u2="b"), allowed=allowed)
    assert list(judge.item_ids) == ["b", "c", "new"]
    assert judge.listeners.tolist() == [1, 1, 0]
    assert judge.parts[-1] == TAIL
    assert np.diff(judge.test_spans()).ravel().tolist() == [2, 0]
