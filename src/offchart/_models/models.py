"""The built-in models, by the names that a SPEC gives them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any, Literal, TypeAlias

from offchart._base.errors import InputError, check_count
from offchart._base.files import PathLike
from offchart._base.spec import parse_spec, spell_spec
from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors
from offchart._models.baselines import popular, random
from offchart._models.ease import ease
from offchart._models.factors import als
from offchart._models.fitted import FittedModel
from offchart._models.forecast import Work, als_work, announce, ease_work, knn_work, search_work
from offchart._models.knn import knn_scorer, rp3beta
from offchart._models.protocol import Scorer
from offchart._models.similarity import cosine_neighbors

ModelFactory: TypeAlias = Callable[[Interactions], Scorer]

Side = Literal["items", "users"]
Fallback = Literal["standard", "none"]
MODEL_NAMES = ("item-knn", "user-knn", "als", "ease", "rp3beta", "popular", "random")
_DEFAULT_K = {"items": 10, "users": 100}


class Models:
    """Fits models to one log. Its kNN models share one search of each side, the widest."""

    def __init__(self, train: Interactions, seed: int = 0) -> None:
        self._train, self._seed = train, seed
        self._searches: dict[tuple[str, bool], tuple[int, Neighbors]] = {}
        self._planned: dict[tuple[str, bool], int] = {}

    def parse(self, spec: str) -> "partial[FittedModel]":
        """Check a SPEC now, and return the function that fits its model."""
        factories: list[Callable[..., Any]] = [
            partial(self.knn, "items"),
            partial(self.knn, "users"),
            partial(als, self._train, seed=self._seed),
            partial(ease, self._train),
            partial(rp3beta, self._train),
            partial(popular, self._train),
            partial(random, self._train, seed=self._seed),
        ]
        return parse_spec(spec, dict(zip(MODEL_NAMES, factories, strict=True)))

    def build(self, spec: str) -> FittedModel:
        """Fit the model of a SPEC, with a warning first if that will be long."""
        return self._announced(spec, self.parse(spec))

    def fit(self, name: str, /, **settings: Any) -> FittedModel:
        """Do as `build`, for a model's name and its settings as values."""
        return self._announced(name, partial(self.parse(name), **settings))

    def plan(
        self,
        fits: Iterable["partial[FittedModel]"],
        *,
        passes: float = 1,
        ranges: Mapping[Side, Sequence[int]] | None = None,
    ) -> list[Work]:
        """Note the models to come, so that no search is run twice, and return their work.

        Args:
            fits: From `parse`.
            passes: How many times each model will score every user.
            ranges: For each side, the values of K at which both forms of kNN will score once.
        """
        train, parts = self._train, []
        for fit in fits:
            given = {key: each.default for key, each in signature(fit).parameters.items()}
            if fit.func is als:
                parts.append(als_work(train, given["factors"], given["iterations"], passes))
            elif fit.func is ease:
                parts.append(ease_work(train, passes))
            elif fit.func is rp3beta:
                parts.append(search_work(train, "items", given["k"], values=True))
                parts.append(knn_work(train, "items", given["k"], passes))
            elif fit.func == self.knn and given["neighbors"] is None:
                of = fit.args[0]
                k = _DEFAULT_K[of] if given["k"] is None else given["k"]
                check_count("k", k)
                search = of, given["values"]
                self._planned[search] = max(k, self._planned.get(search, 0))
                parts.append(knn_work(train, of, k, passes))
        widest = dict(self._planned)
        for of, ks in (ranges or {}).items():
            parts += [knn_work(train, of, k, passes=2) for k in ks]
            widest[of, False] = max(*ks, widest.get((of, False), 0))
        searches = widest.items()
        return parts + [search_work(train, of, k, values=values) for (of, values), k in searches]

    def release(self, of: Side) -> None:
        """Free the part of a side's binary search that no planned model needs."""
        _, graph = self._searches.pop((of, False))
        if k := self._planned.get((of, False)):
            self._searches[of, False] = k, graph.top(k)

    def _announced(self, name: str, fit: "partial[FittedModel]") -> FittedModel:
        announce(f"Fitting {name} and scoring every user once", self.plan([fit]))
        return fit()

    def neighbors(self, of: str, k: int, *, values: bool = False) -> Neighbors:
        """Return the cosine top `k` of the log's users or items."""
        check_count("k", k)
        if self._searches.get((of, values), (0,))[0] < k:
            widest = max(k, self._planned.get((of, values), 0))
            graph = cosine_neighbors(self._train, of=of, k=widest, values=values)
            self._searches[of, values] = widest, graph
        return self._searches[of, values][1].top(k)

    def knn(
        self,
        of: Side,
        /,
        *,
        k: int | None = None,
        inverted: bool = False,
        fallback: Fallback = "standard",
        values: bool = False,
        neighbors: Neighbors | PathLike | None = None,
    ) -> FittedModel:
        """Fit a kNN model on cosine neighbours, or on a given network, whole unless `k` cuts it."""
        if neighbors is None:
            k = _DEFAULT_K[of] if k is None else k
            graph = self.neighbors(of, k, values=values)
        else:
            from offchart._data.inputs.edges import read_edges

            graph = neighbors if isinstance(neighbors, Neighbors) else read_edges(neighbors)
            graph = graph if k is None else graph.top(k)
        settings: dict[str, Any] = {"inverted": inverted, "fallback": fallback, "values": values}
        given = None if neighbors is None else graph.source.name
        name = spell_spec(f"{of[:-1]}-knn", self.knn, k=k, neighbors=given, **settings)
        return knn_scorer(self._train, graph, name=name, of=of, **settings)


def as_factory(model: object, seed: int) -> tuple[str, ModelFactory]:
    """Return a model's name, and the function that fits it to a log."""
    if isinstance(model, str):
        return model, lambda log: Models(log, seed).build(model)
    if not callable(model):
        raise InputError(
            "The model is trained again and again here, so it cannot be a fitted model or an "
            "export. Give a SPEC such as item-knn:k=10, or a function that takes a log and "
            "returns a scorer."
        )
    name = getattr(model, "__name__", "")
    return name if name.isidentifier() else "your model", model
