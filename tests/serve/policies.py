"""Policies of every kind, fitted on a small log."""

from pathlib import Path

import numpy as np

from offchart._data.records import provenance
from offchart._fixes.spec import parse_fix
from offchart._ranking.business import BusinessRules
from offchart._ranking.ranker import Ranker
from offchart._serve.fitting import contents_of, fit_rules
from offchart._serve.policy import Policy
from tests.logs import skewed_log

SAMPLE = Path(__file__).parents[1] / "samples/policy-1"
LOG = skewed_log(60, 260, 0.2)
SPECS = [
    "prices:strength=0.4",
    "prices:strength=0.4,depth=30",
    "bayes:alpha=0.6",
    "bayes:alpha=0.6,transform=softmax",
    "bayes:alpha=0.6,transform=sigmoid",
    "exclusivity:strength=0.5",
    "chance:strength=0.4",
    "chance:strength=0.4,depth=30",
]


def fitted(fix, scorer, log=LOG, *, live=None, guard=True):
    """Return the policy of a fix at a set strength. With no `guard` it re-ranks any request."""
    fix, live = (parse_fix(each) if isinstance(each, str) else each for each in (fix, live))
    ranker = Ranker(log, scorer)
    rules = fit_rules(fix, live, ranker)
    if not guard:
        rules = rules._replace(frozen=rules.frozen.changed(guard=None))
    return Policy(contents_of(rules, ranker, BusinessRules(), provenance({}, seed=0)))


def requests_in(rows):
    """Return each user's items and scores in an export, in the order of its rows."""
    starts = np.flatnonzero(rows["user"].to_numpy()[1:] != rows["user"].to_numpy()[:-1]) + 1
    columns = (np.split(rows[name].to_numpy(), starts) for name in ("user", "item", "score"))
    return {users[0]: (items, scores) for users, items, scores in zip(*columns, strict=True)}


def reranked(server, rows, **options):
    return {user: server.rerank(*each, **options)[0] for user, each in requests_in(rows).items()}


def files(folder):
    return {each.name: each.read_bytes() for each in Path(folder).iterdir()}
