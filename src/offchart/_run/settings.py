"""The settings of a scheduled job, which `run` and `backtest` share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from offchart._base.errors import InputError, check_count, option, share_of
from offchart._base.reading import Source
from offchart._data.arguments import ColumnName
from offchart._data.dataset import Data
from offchart._data.interactions import has_values
from offchart._evaluate.budget import Budget
from offchart._launch.launcher import Launcher
from offchart._ranking.business import BusinessRules
from offchart._tune.api import wanted_families

_USUAL_FAMILIES = "chance", "bayes"
_MOST_HELD_OUT = 0.5


@dataclass(frozen=True)
class RunSettings:
    """What holds in every period.

    Attributes:
        data: The whole log, with the tables of items and of users.
        by: The column of items whose groups are evened out, in place of the items.
        segment: The column of users whose groups are segments too.
        live: Whether users are served in turn, counting what has been shown.
    """

    data: Data
    budget: Budget
    rules: BusinessRules
    families: tuple[str, ...]
    holdout: float
    by: ColumnName | None
    segment: ColumnName | None
    launcher: Launcher | None
    live: bool
    seed: int

    @property
    def of_lists(self) -> dict[str, Any]:
        """The settings that evidence does not outlast a change in."""
        rules, quotas = self.rules, self.rules.quotas
        bounds = quotas and {name: list(each) for name, each in quotas.bounds.items()}
        return {
            "n": rules.n,
            "repeats": rules.repeats,
            "metric": self.budget.metric,
            "by": None if self.by is None else str(self.by),
            "live": self.live,
            "quotas": quotas and [quotas.column, quotas.max_per_list, bounds],
        }

    @property
    def sources(self) -> dict[str, Source]:
        """The files that they were read from, by their role in provenance."""
        launched = self.launcher.sources if self.launcher else {}
        return self.data.sources | self.rules.sources | launched

    @property
    def recorded(self) -> dict[str, Any]:
        """The settings as provenance has them."""
        own = {"families": list(self.families), "holdout": self.holdout, "segment": self.segment}
        return self.of_lists | own | vars(self.budget)


def read_settings(
    data: Data,
    budget: Budget,
    rules: BusinessRules,
    launcher: Launcher | None,
    *,
    families: Iterable[str] | None,
    holdout: float | str,
    by: ColumnName | None,
    segment: ColumnName | None,
    live: bool,
    seed: int,
) -> RunSettings:
    """Read those keywords of a public function."""
    check_count("seed", seed, least=0)
    if (share := share_of("holdout", holdout)) > _MOST_HELD_OUT:
        raise InputError(f"{option('holdout')} is {share:.0%}. At most half can be held out.")
    if segment is not None:
        if data.users is None:
            raise InputError(
                f"{option('segment')} is a column of users. Give them with {option('users')}."
            )
        data.users.column_for(segment, data.log.user_ids)  # A wrong name must not wait a period.
    if budget.metric == "value" and not has_values(data.log):
        raise InputError(
            "A budget in value needs a column such as revenue, and none of "
            f"{data.log.source.name} was taken for it. Name one with {option('value_col')}."
        )
    wanted = tuple(wanted_families(families or _USUAL_FAMILIES))
    return RunSettings(data, budget, rules, wanted, share, by, segment, launcher, live, seed)
