"""The recommenders and networks of an audit, each under a name of its own."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from offchart._base.errors import InputError
from offchart._base.words import free_name
from offchart._core.neighbors import Neighbors
from offchart._inputs.api import read_network
from offchart._inputs.export import named_exports, read_exports
from offchart._scorers.api import is_spec
from offchart._scorers.exported import exported
from offchart._scorers.fitted import as_fitted
from offchart._scorers.protocol import Scorer


def line_up_models(models: Any) -> dict[str, Scorer | str]:
    """Return each scorer or SPEC by name, with exports read."""
    lineup: dict[str, Scorer | str] = {}
    for entry in _entries(models):
        for name, model in _models(*entry):
            lineup[free_name(name, lineup)] = model
    if not lineup:
        raise InputError("models is empty. Give at least one, or None for the default set.")
    return lineup


def line_up_networks(networks: Any) -> list[tuple[str, Neighbors]]:
    """Return each network with its name, read if it is a table."""
    graphs = [(name, read_network(source)) for name, source in _entries(networks)]
    return [(name or _stem(graph.source.name), graph) for name, graph in graphs]


def name_of(model: Scorer | str) -> str:
    """Return the name of a recommender that was given none."""
    if isinstance(model, str):
        return model
    return as_fitted(model).name


def _entries(given: Any) -> list[tuple[str | None, Any]]:
    """Return names and values from a mapping, a list of values or of pairs, or a single value."""
    if isinstance(given, Mapping):
        return [(str(name), value) for name, value in given.items()]
    if isinstance(given, list | tuple):
        return [each if isinstance(each, tuple) else (None, each) for each in given]
    return [] if given is None else [(None, given)]


def _models(name: str | None, model: Any) -> Iterator[tuple[str, Scorer | str]]:
    if is_spec(model) or isinstance(model, Scorer):
        yield name or name_of(model), model
        return
    for own_name, export in named_exports(name, read_exports(model)):
        yield own_name, exported(export)


def _stem(file_name: str) -> str:
    return Path(file_name.removesuffix(".gz")).stem
