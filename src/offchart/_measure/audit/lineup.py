"""The recommenders of an audit, each under a name of its own."""

from collections.abc import Iterator
from typing import Any

from offchart._base.errors import InputError
from offchart._base.words import free_name
from offchart._inputs.export import named_exports, read_exports
from offchart._inputs.named import named_entries
from offchart._scorers.api import is_spec
from offchart._scorers.exported import exported
from offchart._scorers.fitted import as_fitted
from offchart._scorers.protocol import Scorer


def line_up_models(models: Any) -> dict[str, Scorer | str]:
    """Return each scorer or SPEC by name, with exports read."""
    lineup: dict[str, Scorer | str] = {}
    for entry in named_entries(models):
        for name, model in _models(*entry):
            lineup[free_name(name, lineup)] = model
    if not lineup:
        raise InputError("models is empty. Give at least one, or None for the default set.")
    return lineup


def _models(name: str | None, model: Any) -> Iterator[tuple[str, Scorer | str]]:
    if is_spec(model) or isinstance(model, Scorer):
        yield name or (model if isinstance(model, str) else as_fitted(model).name), model
        return
    for own_name, export in named_exports(name, read_exports(model)):
        yield own_name, exported(export)
