"""Models that are fitted more than once: a SPEC, or the user's own function."""

from collections.abc import Callable
from typing import TypeAlias

from offchart._base.errors import InputError
from offchart._data.interactions import Interactions
from offchart._models.models import Models
from offchart._models.protocol import Scorer

ModelFactory: TypeAlias = Callable[[Interactions], Scorer]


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
