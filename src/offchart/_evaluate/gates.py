"""Rules such as `evenness>=0.1` and `evenness>=baseline-5%`, which can fail a build.

A row is what a rule is checked on: a recommender, a network, or an arm of a served log.
"""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from offchart._base.errors import InputError, check_choice, option
from offchart._base.files import PathLike
from offchart._base.notes import warning
from offchart._base.reading import Source
from offchart._base.words import sample
from offchart._data.records import Record
from offchart._data.stored_json import load_result

Row = TypeVar("Row", bound=Record)

# With more of its slots on unknown ids, a row's other figures describe too little of it.
MOST_UNKNOWN = 0.1

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e-?\d+)?"
_RULE = re.compile(
    r"(?:(?P<name>.+):)?\s*(?P<metric>[\w-]+)\s*(?P<test>[<>]=?)\s*"
    rf"(?:(?P<bound>-?{_NUMBER})|baseline\s*(?:(?P<sign>[-+])\s*(?P<step>{_NUMBER}))?)"
    r"\s*(?P<percent>%?)",
    re.IGNORECASE,
)


class Requirement(Record):
    """A rule, as it was written, checked on one recommender or arm.

    Attributes:
        bound: What the value was compared with. None if the baseline does not give it.
        too_many_unknown: Whether unknown ids fill so many slots that the rule fails at any value.
    """

    rule: str
    name: str
    value: float | None
    met: bool
    bound: float | None = None
    too_many_unknown: bool = False


class Move(Record):
    """One metric of one recommender or arm, in the baseline and now.

    Attributes:
        baseline: The name of the baseline's row that it was matched with.
        change: The difference as a share of `before`. None if that is 0.
    """

    name: str
    baseline: str
    metric: str
    before: float
    after: float
    change: float | None


class GateRule(NamedTuple):
    """A bound on one metric, of one row or, with no name, of all.

    Attributes:
        relative: Whether `bound` is a change from the baseline, as a share of it.
    """

    text: str
    name: str | None
    metric: str
    test: str
    bound: float
    relative: bool = False


class GateScope(NamedTuple, Generic[Row]):
    """What a command's rules are about.

    Attributes:
        result: The class of its result, and so of its baseline.
        noun: What a row is called. Its plural is the key of the rows in the JSON.
        comparable: Adjusts a row and its baseline, where their figures cannot be compared as such.
    """

    result: type[Record]
    noun: str
    row: type[Row]
    metrics: Collection[str]
    comparable: Callable[[Row, Row], tuple[Row, Row]] = lambda row, baseline: (row, baseline)


class Gates(Generic[Row]):
    """Rules and their baseline. Make it before long work, so that a mistake shows at once.

    Attributes:
        baseline: The earlier result, if there is one.
        sources: The baseline as an input of the result, if there is one.
    """

    def __init__(
        self,
        subject: GateScope[Row],
        require: Sequence[str] | str,
        baseline: PathLike | Record | None,
    ) -> None:
        self._subject = subject
        texts = [require] if isinstance(require, str) else require
        self._rules = [parse_rule(text, subject.metrics) for text in texts]
        self._baseline: dict[str, Row] = {}
        self.baseline: Record | None = None
        self.sources: dict[str, Source] = {}
        if baseline is not None:
            self.baseline, self.sources["baseline"] = _read_baseline(baseline, subject.result)
            self._baseline = {_name(row): row for row in getattr(self.baseline, f"{subject.noun}s")}
        elif relative := [rule for rule in self._rules if rule.relative]:
            raise InputError(
                f'"{relative[0].text}" needs a baseline. Save an earlier result as JSON, and give '
                f"it with {option('baseline')}."
            )

    def check_names(self, names: Collection[str]) -> list[str]:
        """Refuse a rule or a baseline that fits none of the rows, and return notes on the rest."""
        noun = self._subject.noun
        for rule in self._rules:
            if rule.name is not None:
                check_choice(f'The {noun} of "{rule.text}"', rule.name, names)
        missing = [name for name in names if self._match(name, len(names)) is None]
        if not (missing and self.sources):
            return []
        file = self.sources["baseline"].name
        if len(missing) == len(names):
            raise InputError(
                f"{file} has no {noun} with the name of one here. It has "
                f"{sample(self._baseline, 6)}; here are {sample(names, 6)}. Give the same names."
            )
        return [warning(f"{file} has no {noun} named {sample(sorted(missing), len(missing))}.")]

    def requirements(self, rows: Sequence[Row]) -> tuple[Requirement, ...]:
        """Check each rule on each row that it covers. An undefined value or bound fails."""
        return tuple(
            self._requirement(rule, row, len(rows))
            for rule in self._rules
            for row in rows
            if rule.name in (None, _name(row))
        )

    def moves(self, rows: Sequence[Row]) -> tuple[Move, ...]:
        """Return every metric that a row and its baseline both have."""
        pairs = [pair for row in rows if (pair := self._with_baseline(row, len(rows)))]
        return tuple(
            Move(
                name=_name(row),
                baseline=_name(baseline),
                metric=metric,
                before=before,
                after=after,
                change=(after - before) / abs(before) if before else None,
            )
            for row, baseline in pairs
            for metric in self._subject.metrics
            if (before := getattr(baseline, metric)) is not None
            and (after := getattr(row, metric)) is not None
        )

    def _match(self, name: str, row_count: int) -> Row | None:
        if row_count == len(self._baseline) == 1:
            return next(iter(self._baseline.values()))
        return self._baseline.get(name)

    def _with_baseline(self, row: Row, row_count: int) -> tuple[Row, Row] | None:
        baseline = self._match(_name(row), row_count)
        return None if baseline is None else self._subject.comparable(row, baseline)

    def _requirement(self, rule: GateRule, row: Row, row_count: int) -> Requirement:
        bound: float | None = rule.bound
        if rule.relative:
            row, baseline = self._with_baseline(row, row_count) or (row, None)
            before = getattr(baseline, rule.metric, None)
            bound = None if before is None else before + abs(before) * rule.bound
        value, unknown = getattr(row, rule.metric), self._too_many_unknown(row)
        holds = value is not None and bound is not None and _TESTS[rule.test](value, bound)
        return Requirement(
            rule=rule.text,
            name=_name(row),
            value=value,
            met=holds and not unknown,
            bound=bound,
            too_many_unknown=unknown,
        )

    def _too_many_unknown(self, row: Any) -> bool:
        """A rule of the user's own on the unknown share takes the place of the default limit."""
        own = any(
            rule.metric == "unknown_share" and rule.name in (None, row.name) for rule in self._rules
        )
        return not own and bool((row.unknown_share or 0) > MOST_UNKNOWN)


def parse_rule(text: str, metrics: Collection[str]) -> GateRule:
    """Read `[NAME:]METRIC>=NUMBER` or `[NAME:]METRIC>=baseline-5%`."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise InputError(
            f"\"{text}\" is not a requirement. Write one as 'evenness>=0.1', 'live:head_share<50%' "
            "or 'evenness>=baseline-5%', in quotes, so that the shell leaves the sign alone."
        )
    metric = found["metric"].lower().replace("-", "_")
    check_choice(f'The metric of "{text}"', metric, metrics)
    if found["step"] and not found["percent"]:
        raise InputError(
            f'"{text}" could mean a difference or a share of the baseline. Write a share, with a '
            "percent sign: baseline-5% is 0.95 times the baseline."
        )
    number = found["bound"] or f"{found['sign'] or ''}{found['step'] or 0}"
    bound = float(number) / (100 if found["percent"] else 1)
    if abs(bound) > 1e100:
        raise InputError(f'The number in "{text}" is too large.')
    return GateRule(text, found["name"], metric, found["test"], bound, found["bound"] is None)


def _name(row: Any) -> str:
    return str(row.name)


def _read_baseline(baseline: PathLike | Record, result: type[Record]) -> tuple[Record, Source]:
    if not isinstance(baseline, Record):
        return load_result(baseline, result)
    if not isinstance(baseline, result):
        kind = result.model_fields["kind"].default
        raise InputError(
            f"The baseline is a {type(baseline).__name__}. Give an earlier result of {kind}, so "
            "that the figures mean the same."
        )
    return baseline, Source("the baseline")
