import numpy as np
import pandas as pd
import pytest

import offchart as oc


@pytest.mark.parametrize(("users", "items"), [(12, None), (None, 14), (12, 14), (99, 99)])
def test_caps_count_the_distinct_pairs_of_the_rows_that_are_kept(users, items):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        random.integers([30, 25, 4], size=(700, 3)), columns=["user", "item", "plays"]
    )
    log = oc.read_interactions(rows, min_value=1, max_user_items=users, max_item_users=items)
    pairs = rows[rows.plays >= 1].drop_duplicates(["user", "item"])
    within = pairs.groupby("user").item.transform("size") <= (users or np.inf)
    within &= pairs.groupby("item").user.transform("size") <= (items or np.inf)
    found = log.to_pandas()[["user", "item"]].astype(int)
    assert sorted(found.to_numpy().tolist()) == sorted(pairs[within].to_numpy()[:, :2].tolist())
    assert any("with more than" in note for note in log.notes) == (not within.all())


def test_a_cap_that_is_no_count_or_leaves_nothing_is_refused():
    rows = {"user": ["u", "u"], "item": ["a", "b"]}
    with pytest.raises(oc.InputError, match="max_item_users must be a whole number"):
        oc.read_interactions(rows, max_item_users=0)
    with pytest.raises(oc.InputError, match=r"No row is left.*more than 1 item"):
        oc.read_interactions(rows, max_user_items=1)
