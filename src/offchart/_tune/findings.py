"""What a tuning found, as the fields of its result."""

from collections.abc import Sequence
from typing import Any

from offchart._evaluate.outcome import Outcome
from offchart._fixes.protocol import ships
from offchart._tune.costs import cost_to, movers, unseen
from offchart._tune.result import Tried, Verdict
from offchart._tune.search import Trial
from offchart._tune.segments import TASTE, Members
from offchart._tune.tuner import Tuner, fix_of


class Findings:
    """The choices of a tuner, for frozen and for live serving.

    Attributes:
        frozen_fix: The fix for frozen serving or a batch job, or None. `live_fix` is that for live.
        ships: Whether they make a policy.
        outcomes: The lists before and after, by label, each fitted on all users.
    """

    def __init__(
        self, tuner: Tuner, segments: list[Members], names: Sequence[str], wanted: list[str]
    ) -> None:
        self._tuner, self._segments, self._names = tuner, segments, names
        frozen, live = (tuner.choice(live=each).chosen for each in (False, True))
        self.frozen_fix = fix_of(frozen) if frozen else None
        # Live prices stand in for fixes that have no live form, and only beside their policy.
        asked_for_live = live is not None and live.family.name in wanted
        self.ships = ships(self.frozen_fix) if self.frozen_fix else asked_for_live
        self._frozen, self._live = frozen, live if self.ships else None
        self.live_fix = fix_of(self._live) if self._live else None
        chosen = [each for each in (self._frozen, self._live) if each]
        after = zip(("after", "live"), map(tuner.on_seen, chosen), strict=False)
        self.outcomes: dict[str, Outcome] = {"before": tuner.plain, **dict(after)}
        self._users_needed = None if chosen else tuner.users_needed()

    @property
    def verdict(self) -> Verdict:
        """What to do, if the inputs can be trusted."""
        if self.ships or self._frozen:
            return "ship" if self.ships else "batch only"
        return "too few users" if self._users_needed else "nothing fits"

    def fields(self) -> dict[str, Any]:
        """Return all that `Tuning` holds of the choices."""
        tuner = self._tuner
        found: dict[str, Any] = self._of_frozen(self._frozen) if self._frozen else {"chosen": None}
        if self._live:
            held_out = tuner.held_out(tuner.choice(live=True))
            found["live"] = tuner.point(self._live, tuner.on_seen(self._live))
            found["live_unseen"] = unseen(tuner, self._live, held_out, self._segments)
        elif self.ships:
            # With no live strength, a policy ranks live as it does frozen.
            found |= {"live": found["chosen"], "live_unseen": found["unseen"]}
        if after := self.outcomes.get("after"):
            found["winners"] = movers(tuner.plain, after, self._names, 1)
            found["losers"] = movers(tuner.plain, after, self._names, -1)
        budgets, frontier = tuner.budgets(), tuner.frontier(with_also=found["chosen"])
        tried = tuner.tried()
        return found | {
            "choosing_users": tuner.plain.users,
            "plain": frontier[0].model_copy(update={"name": "plain"}),
            "plain_unseen": tuner.spread(tuner.search.plain),
            "frontier": frontier,
            "budgets": budgets,
            "tried": tried,
            "users_needed": self._users_needed,
            "better_in_batch": self._better_in_batch(tried),
        }

    def _of_frozen(self, chosen: Trial) -> dict[str, Any]:
        tuner = self._tuner
        held_out = tuner.held_out(tuner.choice(live=False))
        tastes = [each for each in self._segments if each.by == TASTE]
        return {
            "chosen": tuner.point(chosen, tuner.on_seen(chosen)),
            "unseen": unseen(tuner, chosen, held_out, self._segments),
            "held_out": cost_to(tuner, held_out, "precision"),
            "groups": [cost_to(tuner, held_out, "precision", each) for each in tastes],
        }

    def _better_in_batch(self, tried: Sequence[Tried]) -> str | None:
        bests = (each for each in tried if each.best and each.serving == "batch")
        best = max(bests, key=lambda each: each.evenness, default=None)
        to_beat = self._frozen or self._tuner.unfixed
        return best.fix if best and best.evenness > to_beat.aim else None
