"""Results read back from JSON."""

import json
from pathlib import Path

from pydantic import ValidationError

from offchart._base.errors import InputError, check_version
from offchart._base.files import PathLike
from offchart._core.records import SCHEMA_VERSION
from offchart._fix.policy.result import PolicyCheck
from offchart._fix.tune.result import Tuning
from offchart._measure.audit.result import Audit
from offchart._measure.neighbors.result import NeighborsAudit
from offchart._measure.network.result import NetworkAudit
from offchart._measure.sweep.result import Sweep
from offchart._measure.tail.result import Tail
from offchart._measure.trends.result import Trends
<<<<<<< Updated upstream
from offchart._prove.monitor.result import Monitoring
=======
from offchart._prove.simulate.result import Simulation
>>>>>>> Stashed changes
from offchart._prove.study.result import StudyResults
from offchart._report.result import Result

KINDS: dict[str, type[Result]] = {
    "audit": Audit,
    "monitor": Monitoring,
    "neighbors": NeighborsAudit,
    "network": NetworkAudit,
<<<<<<< Updated upstream
    "policy check": PolicyCheck,
=======
    "simulate": Simulation,
>>>>>>> Stashed changes
    "study": StudyResults,
    "sweep": Sweep,
    "tail": Tail,
    "trends": Trends,
    "tune": Tuning,
}

_LARGEST_RESULTS = 200_000_000


def read_results(path: PathLike) -> Result:
    """Read a result that `--json` printed or `write` saved."""
    try:
        if Path(path).stat().st_size > _LARGEST_RESULTS:
            raise InputError(f"{path} is over 200 MB, which is too large to be a result.")
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON as --json prints it: {error}.") from error
    stored = stored if isinstance(stored, dict) else {}
    check_version(str(path), stored.get("schema_version"), SCHEMA_VERSION)
    kind = str(stored.get("kind"))
    if kind not in KINDS:
        raise InputError(f'{path} is of kind "{kind}", and results are {", ".join(KINDS)}.')
    try:
        return KINDS[kind].model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged at {where}: {first['msg']}.") from error
