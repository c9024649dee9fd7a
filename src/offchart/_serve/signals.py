"""The signals of drift: what each means, how far it may move, and what to do if it has."""

from math import log
from typing import Literal, NamedTuple

_REFIT = "Fit the policy again with offchart policy refit."
_RETUNE = "If the model has changed, run offchart tune again. If it was only retrained, refit."


class SignalKind(NamedTuple):
    """One signal. `profile.sample_of` has its formula.

    Attributes:
        unit: A "size" is averaged and compared as its logarithm.
        tolerance: How far its mean may move, beyond what sampling explains.
        may_fall: Whether only a rise is drift.
    """

    heading: str
    meaning: str
    unit: Literal["size", "share", "number"]
    tolerance: float
    advice: str
    may_fall: bool = False


# In the order in which a change in one explains a change in the others.
SIGNALS = {
    "depth": SignalKind(
        "Candidates",
        "The usual number of candidates in a request, up to the policy's depth.",
        "size",
        log(1.15),
        "Give each user as many candidates as the policy was tuned on, or tune again on these.",
    ),
    "level": SignalKind(
        "Level of scores",
        "The 100th score of a request, over the sizes of the best and the 100th together.",
        "number",
        0.03,
        "Give scores in the form that the policy was tuned on, or run offchart tune again.",
    ),
    "shape": SignalKind(
        "Shape of scores",
        "How far a plain list lies below its best score, as a share of the way down to the 100th.",
        "share",
        0.03,
        "Give scores in the form that the policy was tuned on, or run offchart tune again.",
    ),
    "scale": SignalKind(
        "Scale of scores",
        "The usual distance from a request's best score to its 100th.",
        "size",
        log(1.15),
        f"Give scores in the unit that the policy was tuned on. Or else: {_REFIT.lower()}",
    ),
    "new_items": SignalKind(
        "New items",
        "The share of candidates that the policy does not know.",
        "share",
        0.05,
        _REFIT,
        may_fall=True,
    ),
    "favourites": SignalKind(
        "Favourites, without the policy",
        "The share of slots that go to the items that the recommender used to list most.",
        "share",
        0.04,
        _RETUNE,
    ),
    "exposure": SignalKind(
        "Favourites, with the policy",
        "The share of slots that those items keep under the policy.",
        "share",
        0.04,
        _RETUNE,
    ),
    "reach": SignalKind(
        "Reach",
        "The usual rank, in the recommender's own order, of the items that the policy lists.",
        "size",
        log(1.25),
        _RETUNE,
    ),
}
