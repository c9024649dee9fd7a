"""A simulated shop, and the policies that tune gives it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import simulated_log


@pytest.fixture(scope="package")
def shop():
    """A log, its test set, an item table, and each user's top 120 as `rows` and as `export`."""
    pairs = simulated_log(800, 600, 32_000).to_pandas()[["user", "item"]]
    pairs = pairs.sample(frac=1, random_state=0)
    pairs["timestamp"] = 1_700_000_000 + 600 * np.arange(len(pairs))
    log, test = oc.read_interactions(pairs[:24_000]), oc.read_interactions(pairs[24_000:])
    rows = oc.recommend(log, "user-knn:k=100", n=120).to_pandas()
    numbers = np.arange(len(log.item_ids))
    items = {"item": list(log.item_ids), "seller": numbers % 40, "genre": numbers % 7}
    picked = set(pairs[24_000:][["user", "item"]].itertuples(index=False, name=None))
    return SimpleNamespace(
        pairs=pairs,
        log=log,
        test=test,
        rows=rows,
        export=oc.read_scores(rows),
        items=pd.DataFrame(items),
        hits=lambda lists: np.array(
            [sum((user, item) in picked for item in lists.get(user, ())) for user in log.user_ids]
        ),
    )


@pytest.fixture(scope="package")
def tune(shop):
    def policy(family="chance", export=shop.export, **rules):
        return oc.tune(shop.log, export, test=shop.test, families=family, **rules).policy

    return policy


@pytest.fixture(scope="package")
def tuned(tune):
    return {family: tune(family, max_loss="5%") for family in ("chance", "prices", "bayes")}


@pytest.fixture(scope="package")
def ruled(shop, tune):
    """Lists of 5, with one item of a seller at most, and none of seller 3."""
    rules = {"items": shop.items, "cap_by": "seller", "max_per_list": 1, "quota": {"3": (None, 0)}}
    return tune(n=5, max_loss="30%", strict=False, **rules)
