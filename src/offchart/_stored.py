"""Results read back from JSON."""

from offchart._base.errors import InputError
from offchart._base.files import PathLike
from offchart._core.stored_json import naming_damage, read_stored
from offchart._fix.policy.result import PolicyCheck
from offchart._fix.tune.result import Tuning
from offchart._measure.audit.result import Audit
from offchart._measure.neighbors.result import NeighborsAudit
from offchart._measure.network.result import NetworkAudit
from offchart._measure.sweep.result import Sweep
from offchart._measure.tail.result import Tail
from offchart._measure.trends.result import Trends
from offchart._prove.backtest.result import Backtest
from offchart._prove.monitor.result import Monitoring
from offchart._prove.simulate.result import Simulation
from offchart._prove.study.result import StudyResults
from offchart._report.result import Result

KINDS: dict[str, type[Result]] = {
    "audit": Audit,
    "backtest": Backtest,
    "monitor": Monitoring,
    "neighbors": NeighborsAudit,
    "network": NetworkAudit,
    "policy check": PolicyCheck,
    "simulate": Simulation,
    "study": StudyResults,
    "sweep": Sweep,
    "tail": Tail,
    "trends": Trends,
    "tune": Tuning,
}


def read_results(path: PathLike) -> Result:
    """Read a result that `--json` printed or `write` saved.

    Args:
        path: A JSON file from this release or an earlier one.

    Returns:
        The result, of the same class as when it was made.

    Example:
        >>> oc.tail("plays.csv").write("tail.json")
        >>> oc.read_results("tail.json").kind
        'tail'
    """
    stored, _ = read_stored(path)
    kind = str(stored.get("kind"))
    if kind not in KINDS:
        raise InputError(f'{path} is of kind "{kind}", and results are {", ".join(KINDS)}.')
    with naming_damage(path):
        return KINDS[kind].model_validate(stored)
