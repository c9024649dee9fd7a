"""An audit's rules: which are about recommenders and which about networks, and their baseline."""

from collections.abc import Collection, Sequence

from offchart._audit.lineup import Lineup
from offchart._audit.recommender import AuditedRecommender
from offchart._audit.result import Audit
from offchart._base.errors import InputError, check_choice, option
from offchart._base.files import PathLike
from offchart._base.notes import warning
from offchart._evaluate.gates import GateRule, Gates, GateScope, Move, Requirement, parse_rule
from offchart._evaluate.metrics import METRICS
from offchart._network.result import NETWORK_METRICS, Network
from offchart._sweep.result import Split

_RECOMMENDERS = GateScope(Audit, "recommender", AuditedRecommender, METRICS)
_NETWORKS = GateScope(Audit, "network", Network, NETWORK_METRICS)
_GROW_WITH_USERS = "evenness", "entropy", "catalog_coverage", "covered_items", "correct_items"
_MORE_USERS_TO_WARN, _MORE_USERS_TO_REFUSE = 1.2, 2


class AuditGates:
    """The rules of one audit. Make it before long work, so that a mistake shows at once."""

    def __init__(
        self,
        require: Sequence[str] | str,
        baseline: PathLike | Audit | None,
        lineup: Lineup,
        networks: Collection[str],
    ) -> None:
        def is_for_networks(rule: GateRule) -> bool:
            if rule.name is not None:
                check_choice(f'The name in "{rule.text}"', rule.name, [*lineup.models, *networks])
                return rule.name in networks and rule.metric in NETWORK_METRICS
            only_networks = lineup.is_default or rule.metric not in METRICS
            return bool(networks) and rule.metric in NETWORK_METRICS and only_networks

        metrics = [*METRICS, *(key for key in NETWORK_METRICS if networks and key not in METRICS)]
        texts = [require] if isinstance(require, str) else require
        rules = [parse_rule(text, metrics) for text in texts]
        for_networks = [rule for rule in rules if is_for_networks(rule)]
        # A recommender and its network may have one name, and then a rule is for both.
        self._rules = [
            rule
            for rule in rules
            if rule not in for_networks or (rule.name in lineup.models and rule.metric in METRICS)
        ]
        self._recommenders = Gates(_RECOMMENDERS, [rule.text for rule in self._rules], baseline)
        relative = any(rule.relative for rule in for_networks)
        self._networks = Gates(
            _NETWORKS, [rule.text for rule in for_networks], baseline if relative else None
        )
        self.sources = self._recommenders.sources
        self.notes = self._recommenders.check_names(lineup.models)
        self.notes += self._networks.check_names(networks)

    def check_setup(self, n: int, split: Split | None) -> None:
        """Refuse relative rules on a baseline whose figures were measured in another way."""
        before = self._recommenders.baseline
        if not (isinstance(before, Audit) and any(rule.relative for rule in self._rules)):
            return
        file = self.sources["baseline"].name
        if before.n != n:
            raise InputError(
                f"{file} has lists of {before.n:,} items, and this audit has {n:,}, so their "
                f"figures cannot be compared. Give the same {option('n', '-n')}, or a new baseline."
            )
        if {before.split, split} == {"random", "time"}:
            raise InputError(
                f'{file} was split by "{before.split}" and this audit by "{split}", so their '
                f"figures differ. Give the same {option('split_by')}, or a new baseline."
            )

    def check(
        self, recommenders: Sequence[AuditedRecommender], networks: Sequence[Network]
    ) -> tuple[tuple[Requirement, ...], tuple[Move, ...]]:
        """Return the outcome of each rule, and what moved since the baseline."""
        # A rule on accuracy fails for a recommender that has seen the test data.
        unreal = dict.fromkeys(key for key, metric in METRICS.items() if metric.needs_test)
        rows = [each.model_copy(update=unreal) if each.leak else each for each in recommenders]
        moves = self._recommenders.moves(rows)
        for move in moves:
            if move.metric == "users":
                self._check_users(move)
        return self._recommenders.requirements(rows) + self._networks.requirements(networks), moves

    def _check_users(self, move: Move) -> None:
        """More users are shown more items, which would pass or fail a rule by itself."""
        ratio = max(move.before, move.after) / max(min(move.before, move.after), 1)
        text = (
            f'"{move.name}" was judged on {move.after:,.0f} users, and in the baseline on '
            f"{move.before:,.0f}. Evenness and coverage grow with the number of users."
        )
        for rule in self._rules:
            applies = rule.relative and rule.name in (None, move.name)
            if applies and rule.metric in _GROW_WITH_USERS and ratio >= _MORE_USERS_TO_REFUSE:
                raise InputError(
                    f'"{rule.text}" cannot be checked. {text} Judge both on as many users, or '
                    "save a new baseline."
                )
        if ratio >= _MORE_USERS_TO_WARN:
            self.notes.append(warning(text))
