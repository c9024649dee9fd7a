"""The built-in models, by the names that a SPEC gives them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from offchart._base.errors import check_count
from offchart._base.files import PathLike
from offchart._base.spec import parse_spec, spell_spec
from offchart._core.interactions import Interactions
from offchart._core.neighbors import Neighbors
from offchart._scorers.baselines import popular, random
from offchart._scorers.ease import ease
from offchart._scorers.factors import als
from offchart._scorers.fitted import FittedModel
from offchart._scorers.knn import knn_scorer
from offchart._scorers.rp3beta import rp3beta
from offchart._scorers.similarity import cosine_neighbors

Fallback = Literal["standard", "none"]
MODEL_NAMES = ("item-knn", "user-knn", "als", "ease", "rp3beta", "popular", "random")
_DEFAULT_K = {"items": 10, "users": 100}


class Models:
    """Fits models to one log. Its kNN models share the widest search so far of each side."""

    def __init__(self, train: Interactions, seed: int = 0) -> None:
        self._train, self._seed = train, seed
        self._searches: dict[tuple[str, bool], tuple[int, Neighbors]] = {}

    def parse(self, spec: str) -> Callable[[], FittedModel]:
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
        """Fit the model of a SPEC."""
        return self.parse(spec)()

    def neighbors(self, of: str, k: int, *, values: bool = False) -> Neighbors:
        """Return the cosine top `k` of the log's users or items."""
        check_count("k", k)
        if self._searches.get((of, values), (0,))[0] < k:
            self._searches[of, values] = k, cosine_neighbors(self._train, of=of, k=k, values=values)
        return self._searches[of, values][1].top(k)

    def knn(
        self,
        of: Literal["items", "users"],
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
            from offchart._inputs.edges import read_edges

            graph = neighbors if isinstance(neighbors, Neighbors) else read_edges(neighbors)
            graph = graph if k is None else graph.top(k)
        settings: dict[str, Any] = {"inverted": inverted, "fallback": fallback, "values": values}
        given = None if neighbors is None else graph.source.name
        name = spell_spec(f"{of[:-1]}-knn", self.knn, k=k, neighbors=given, **settings)
        return knn_scorer(self._train, graph, name=name, of=of, **settings)
