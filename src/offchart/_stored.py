"""Results read back from JSON."""

from offchart._audit.result import Audit
from offchart._backtest.result import Backtest
from offchart._base.files import PathLike
from offchart._data.stored_json import load_result
from offchart._monitor.result import Monitoring
from offchart._neighbors.result import NeighborsAudit
from offchart._network.result import NetworkAudit
from offchart._report.result import Result
from offchart._run.result import Run
from offchart._serve.result import PolicyCheck
from offchart._simulate.result import Simulation
from offchart._study.result import StudyResults
from offchart._sweep.result import Sweep
from offchart._tail.result import Tail
from offchart._trends.result import Trends
from offchart._tune.result import Tuning

KINDS: dict[str, type[Result]] = {
    "audit": Audit,
    "backtest": Backtest,
    "monitor": Monitoring,
    "neighbors": NeighborsAudit,
    "network": NetworkAudit,
    "policy check": PolicyCheck,
    "run": Run,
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
    return load_result(path, *KINDS.values())[0]
