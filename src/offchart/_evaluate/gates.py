"""Rules such as `evenness>=0.1`, with which an audit can fail a build."""

import operator
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from offchart._base.errors import InputError, check_choice
from offchart._core.records import Record
from offchart._evaluate.records import METRICS, Recommender

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_RULE = re.compile(
    r"(?:(?P<name>.+):)?\s*(?P<metric>[\w-]+)\s*(?P<test>[<>]=?)\s*"
    r"(?P<bound>-?(?:\d+(?:\.\d*)?|\.\d+)(?:e-?\d+)?)\s*(?P<percent>%?)",
    re.IGNORECASE,
)


class Requirement(Record):
    """A rule, as it was written, checked on one recommender."""

    rule: str
    name: str
    value: float | None
    met: bool


class Rule(NamedTuple):
    """A bound on one metric, of one recommender or, with no name, of all."""

    text: str
    name: str | None
    metric: str
    test: str
    bound: float


def parse_rule(text: str) -> Rule:
    """Read `[NAME:]METRIC>=NUMBER`."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise InputError(
            f"\"{text}\" is not a requirement. Write one as 'evenness>=0.1' or "
            "'live:head_share<50%', in quotes, so that the shell leaves the sign alone."
        )
    metric = found["metric"].lower().replace("-", "_")
    check_choice(f'The metric of "{text}"', metric, METRICS)
    bound = float(found["bound"]) / (100 if found["percent"] else 1)
    return Rule(text, found["name"], metric, found["test"], bound)


def check_names(rules: Sequence[Rule], names: Collection[str]) -> None:
    """Refuse a rule for a recommender that is not in the audit, since it could never fail."""
    for rule in rules:
        if rule.name is not None:
            check_choice(f'The recommender of "{rule.text}"', rule.name, names)


def apply_rules(
    rules: Sequence[Rule], recommenders: Sequence[Recommender]
) -> tuple[Requirement, ...]:
    """Check each rule on each recommender that it covers. An undefined value fails."""
    return tuple(
        _requirement(rule, each)
        for rule in rules
        for each in recommenders
        if rule.name in (None, each.name)
    )


def _requirement(rule: Rule, recommender: Recommender) -> Requirement:
    value = getattr(recommender, rule.metric)
    met = value is not None and _TESTS[rule.test](value, rule.bound)
    return Requirement(rule=rule.text, name=recommender.name, value=value, met=met)
