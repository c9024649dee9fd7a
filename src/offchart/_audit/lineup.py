"""The recommenders of an audit, each under a name of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import TypeAlias

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.reading import Reading, for_export
from offchart._base.words import free_name
from offchart._data.inputs.api import named_entries
from offchart._data.interactions import Interactions
from offchart._models.api import is_spec, read_recommenders
from offchart._models.fitted import FittedModel, as_fitted
from offchart._models.forecast import duration
from offchart._models.models import Models
from offchart._models.protocol import ModelLike, Scorer

# One recommender, or several: by name, or in a list that may hold (name, recommender) pairs.
ModelsLike: TypeAlias = (
    ModelLike | Mapping[str, ModelLike] | Sequence[ModelLike | tuple[str | None, ModelLike]]
)

# Table 8 of Vargas & Castells (2014), with each model in everyday words.
DEFAULT_MODELS = {
    "popular": "a list of the most popular items",
    "random": "a list of random items",
    "user-knn:k=100": "a standard similar-users recommender",
    "user-knn:k=100,inverted=true": "a rebalanced similar-users recommender",
    "item-knn:k=10": "a standard similar-items recommender",
    "item-knn:k=10,inverted=true": "a rebalanced similar-items recommender",
    "als": "a matrix factorisation recommender",
}
DEFAULT_FOCUS = "user-knn:k=100"
_MOST_ALS_SECONDS = 300
PASSES_WITH_EXPERIMENTS = 3  # A model's 22 re-scorings cost about as much as so many plain lists.


@dataclass(frozen=True)
class Lineup:
    """Fitted models and SPECs by name, in the order given."""

    models: Mapping[str, FittedModel | str]
    is_default: bool

    @property
    def specs(self) -> dict[str, str]:
        """The models that the audit must fit."""
        return {name: each for name, each in self.models.items() if isinstance(each, str)}

    @property
    def fitted(self) -> dict[str, FittedModel]:
        """The models that come fitted, and the exports."""
        return {name: each for name, each in self.models.items() if not isinstance(each, str)}


def line_up(models: ModelsLike | None, reading: Reading | None) -> Lineup:
    """Name each recommender, and read the exports. None stands for the default set."""
    lineup: dict[str, FittedModel | str] = {}
    defaults = [spec for spec in DEFAULT_MODELS if spec != "als" or find_spec("implicit")]
    for given_name, given in named_entries(defaults if models is None else models):
        if is_spec(given):
            lineup[free_name(given_name or given, lineup)] = given
        elif isinstance(given, Scorer):
            model = as_fitted(given)
            lineup[free_name(given_name or model.name, lineup)] = model
        else:
            exports = read_recommenders(given, name=given_name, reading=for_export(reading))
            for name, export in exports.items():
                lineup[free_name(name, lineup)] = as_fitted(export)
    if not lineup:
        raise InputError("models is empty. Give at least one, or None for the default set.")
    return Lineup(lineup, is_default=models is None)


def within_reach(lineup: Lineup, log: Interactions) -> tuple[Lineup, list[str]]:
    """Take ALS out of the default set, with a warning, where it would take too long.

    It scores every item for every user, which kNN does not. Only the size of the log decides, so
    the set is the same on every machine.
    """
    if not (lineup.is_default and "als" in lineup.models):
        return lineup, []
    models = Models(log)
    (work,) = models.plan([models.parse("als")], passes=PASSES_WITH_EXPERIMENTS)
    if work.seconds <= _MOST_ALS_SECONDS:
        return lineup, []
    note = (
        f"Matrix factorisation was left out, since it would take roughly {duration(work.seconds)} "
        f"of CPU time on this log. To audit it, give als as {option('models', '--model')}."
    )
    others = {name: each for name, each in lineup.models.items() if name != "als"}
    return replace(lineup, models=others), [warning(note)]
