"""The job file, `offchart.toml`: flags that are written once, for every command that has them.

Its values become words of the command line, so a command checks them as it checks typed ones.
What a flag takes is known from its metavar: one that says FILE or DIR takes a path.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._cli.options import ReadingFlags, named_file

DEFAULT_FILE = Path("offchart.toml")

_PATH = re.compile(r"\b(FILE|DIR|LOG|EDGES|SEEDS|CLIPS)\b")
_PATH_IN_SPEC = re.compile(r"(?<=[:,])(\s*neighbors\s*=\s*)(.+?)(?=,\s*[\w-]+\s*=|$)")
# The keys of arguments that are not named as the flag for the same file is.
_ARGUMENT_KEYS = {"tail": "log", "network": "network", "policy": "policy"}
# Flags that answer one question. One that is given in a stronger place silences the others.
_ALTERNATIVES = (
    {"model", "recs", "network"},
    {"fix", "policy"},
    {"second-model", "second-recs", "second-network", "second-embeddings"},
    {"at", "test-share"},
    {"service", "url"},
    {"service", "path"},
    {"clips", "cards", "embeddings"},
)
# Commands whose reading flags describe a table that need not be the log, and that table's key.
_OTHER_TABLES = {
    "monitor": "served",
    "tail": "log",
    "network": "popularity",
    "study results": "source",
}
_LOG_COLUMNS = [each.name.replace("_", "-") for each in fields(ReadingFlags) if "_col" in each.name]


@dataclass(frozen=True)
class JobFile:
    """What a job file gives to one command.

    Attributes:
        flags: The words that stand for each key.
        arguments: Those that follow the arguments that were typed.
        log_columns: The log's column names and separator, as keywords of `oc.Reading`.
    """

    path: Path = DEFAULT_FILE
    flags: dict[str, list[str]] = field(default_factory=dict)
    arguments: dict[str, list[str]] = field(default_factory=dict)
    log_columns: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def completed(self, typed: list[str]) -> list[str]:
        """Return a command line with the file's words."""
        arguments = [word for words in self.arguments.values() for word in words]
        divider = ["--"] if arguments and "--" not in typed else []
        flags = [word for words in self.flags.values() for word in words]
        return [*flags, *typed, *divider, *arguments]

    def summary(self) -> str:
        """Name the keys that were used, if any. Their values may be secret."""
        keys = ", ".join([*self.arguments, *self.flags])
        return keys and f"From {self.path}: {keys}."


# The command that is running, and what the job file gave it.
running: ContextVar[tuple[Any, JobFile]] = ContextVar("running")


def log_columns() -> dict[str, Any]:
    """Return how the job file says that the log is read, for a command that reads two tables."""
    return running.get()[1].log_columns


def read_job_file(path: Path, program: Any, name: str, typed: Mapping[str, Any]) -> JobFile:
    """Return what a file adds to a command.

    Args:
        program: The group of all commands.
        name: The command, such as "policy check".
        typed: What the command line holds, by the names of the command's parameters.
    """
    document = _load(path)
    _check_keys(document, program, "", path)
    command, tables = program, [document]
    for word in name.split():
        command, table = command.commands[word], tables[-1].get(word)
        tables.append(table if isinstance(table, dict) else {})
    parameters = _parameters(name, command)
    top, *own = ({k: v for k, v in each.items() if not _is_table(k, v, program)} for each in tables)

    given = {key: typed[each.name] for key, each in parameters.items() if typed.get(each.name)}
    taken = {each.name for each in command.params if typed.get(each.name) not in (None, ())}
    taken |= {each.name for each in command.params if each.envvar and os.getenv(each.envvar)}
    values: dict[str, list[str]] = {}
    shared, warnings = _for_command(top, name, parameters), []
    log = _texts("log", top["log"], None, path)[0] if top.get("log") else None
    if given.get("of") == "users":  # The item table and the test set are not about these nodes.
        shared = {key: value for key, value in shared.items() if key not in ("items", "test")}
    if "test" in shared and "test" in parameters and not any("test" in t for t in (given, *own)):
        typed_log = given.get("log") or given.get("popularity")
        if log and typed_log and os.path.lexists(log) and not _is_same(typed_log, log):
            del shared["test"]
            warnings.append(warning(f"The test set in {path} is that of {log}, and is not used."))
    for table in (*reversed(own), shared):
        silenced = _silenced(parameters, taken)
        for key, value in table.items():
            if key in parameters and parameters[key].name not in taken and key not in silenced:
                values[key] = _texts(key, value, parameters[key], path)
                taken.add(parameters[key].name)

    if name in _OTHER_TABLES:
        files = given.get(_OTHER_TABLES[name]) or values.get(_OTHER_TABLES[name]) or []
        inherited = {k: v[0] for k, v in values.items() if v and not any(k in t for t in own)}
        for key in _misfits(inherited, [files] if isinstance(files, str) else files, log):
            del values[key]

    columns = {k.replace("-", "_"): str(top[k]) for k in (*_LOG_COLUMNS, "sep") if k in top}
    job = JobFile(path, log_columns=columns, warnings=warnings)
    for key, texts in values.items():
        if texts and not _is_argument(parameters[key]):
            job.flags[key] = _words(key, texts, parameters[key])
    for key, each in parameters.items():
        if _is_argument(each) and key not in given:
            if not values.get(key):
                break  # A later argument would slip into its place.
            job.arguments[key] = values[key]
    return job


def takes_path(parameter: Any) -> bool:
    """Return whether a flag or an argument names a file or a folder."""
    return bool(_PATH.search(parameter.metavar or ""))


def _load(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs quotes, as in max-loss = "2%", and a '
            "path with backslashes needs single ones. A name can be used once: as a key or a table."
        ) from error


def _is_same(one: str | Path, other: str | Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _is_table(key: str, value: Any, program: Any) -> bool:
    """Tell a command's table from a value such as `recs = {als = "als.csv"}`."""
    groups = program, *program.commands.values()
    return isinstance(value, dict) and any(key in getattr(g, "commands", ()) for g in groups)


def _parameters(name: str, command: Any) -> dict[str, Any]:
    """Return the arguments and flags of a command, or of all in a group, by their keys."""
    found: dict[str, Any] = {}
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            found |= _parameters(f"{name} {word}".strip(), child)
        return found
    for each in command.params:
        if _is_argument(each):
            usual = each.name.replace("_", "-")
            found[usual if found else _ARGUMENT_KEYS.get(name.split()[0], usual)] = each
    for each in command.params:
        if not _is_argument(each) and each.name not in ("config", "no_config"):
            spellings = [*each.opts, *each.secondary_opts]
            long = [flag for flag in spellings if flag.startswith("--")]
            found |= {flag.lstrip("-"): each for flag in long or spellings}
    return found


def _check_keys(table: dict[str, Any], command: Any, name: str, path: Path) -> None:
    """Refuse what no command would read, whichever command is running."""
    keys, children = _parameters(name, command), getattr(command, "commands", {})
    for key, value in table.items():
        if isinstance(value, dict) and key in children:
            _check_keys(value, children[key], f"{name} {key}".strip(), path)
        elif key not in keys:
            known = children if isinstance(value, dict) and children else keys
            near = get_close_matches(key.lower().strip("-").replace("_", "-"), known, 1)
            place = f" in [{name.replace(' ', '.')}]" if name else ""
            advice = f"A key is the long name of a flag: see offchart {name or 'COMMAND'} --help."
            raise InputError(
                f'{path}: unknown {"table" if known is children else "key"} "{key}"{place}. '
                + (f'Did you mean "{near[0]}"?' if near else advice)
            )


def _for_command(top: dict[str, Any], name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the keys at the top, less those whose flag means something else in this command."""
    shared = dict(top)
    if (top.get("by") in ("random", "time")) != (name == "split"):
        shared.pop("by", None)
    if name == "monitor" and top.get("metric") in ("precision", "recall", "ndcg"):
        del shared["metric"]  # A served log has no test set.
    if name != "monitor" and top.get("metric") == "click_rate":
        del shared["metric"]
    if name == "backtest" and not re.search(r"\d{4}-\d\d[^=/]*(=|':)", str(top.get("recs"))):
        shared.pop("recs", None)  # It takes only dated exports.
    if name == "study create":
        for key in ("recs", "network"):
            shared.pop(key, None)  # Each would add an arm to those that are named for the study.
    if name == "network" and "log" in top and "log" not in parameters:
        shared.setdefault("popularity", top["log"])
    return shared


def _silenced(parameters: dict[str, Any], taken: set[str]) -> set[str]:
    """Return the alternatives to the flags that are settled."""
    # Where several networks may be given, they stand beside the recommenders.
    beside = {"network"} if getattr(parameters.get("network"), "multiple", False) else set()
    settled = {key for key, each in parameters.items() if each.name in taken} - beside
    return {key for keys in _ALTERNATIVES if keys & settled for key in keys} - beside


def _texts(key: str, value: Any, parameter: Any, path: Path) -> list[str]:
    """Return a key's values as they would be typed in the current folder."""
    metavar = "FILE" if parameter is None else parameter.metavar or ""
    if isinstance(value, dict) and "=" in metavar:
        value = [f"{name}={file}" for name, file in value.items()]
    entries = value if isinstance(value, list) else [value]
    is_switch = getattr(parameter, "is_flag", False)
    if any(isinstance(e, list | dict) or isinstance(e, bool) != is_switch for e in entries):
        wanted = "true or false, with no quotes" if is_switch else "text in quotes, or a number"
        raise InputError(f'{path}: "{key}" must be {wanted}.')
    texts = [str(entry) for entry in entries]
    if not (parameter and (parameter.multiple or parameter.nargs == -1)) and len(texts) > 1:
        if key not in ("events", "missing", "split"):
            raise InputError(
                f'{path}: "{key}" has {len(texts)} values, and this command takes one. Give that '
                f"one in the command's own table, or on the command line."
            )
        texts = [",".join(texts)]
    if metavar == "SPEC":
        return [_PATH_IN_SPEC.sub(lambda m: m[1] + _located(m[2], path), each) for each in texts]
    if _PATH.search(metavar):
        keywords = [word for word in metavar.split("|") if word.islower()]
        return [t if t in keywords else _located(t, path, named="=" in metavar) for t in texts]
    return texts


def _located(text: str, job: Path, *, named: bool = False) -> str:
    """Return a path that is given from the job file's folder. `NAME=` stays before it."""
    name, equals, file = text.partition("=")
    if (
        named
        and equals
        and "/" not in name
        and not os.path.lexists(job.parent / text.split("/")[0])
    ):
        return f"{name}={_located(file, job)}"
    if "://" in text or not text:
        return text
    return str(job.parent / os.path.expanduser(text))  # noqa: PTH111 (Path's own can raise)


def _words(key: str, texts: list[str], parameter: Any) -> list[str]:
    flag = f"-{key}" if len(key) == 1 else f"--{key}"
    if not parameter.is_flag:
        return [word for text in texts for word in (flag, text)]
    if texts == ["True"]:
        return [flag]
    return list(parameter.secondary_opts if flag in parameter.opts else parameter.opts)[:1]


def _misfits(values: Mapping[str, str], files: list[str], log: str | None) -> Iterator[str]:
    """Yield the keys that describe the log, and do not fit the table that a command reads."""
    paths = [named_file(each)[1] for each in files]
    others = [p for p in paths if not (log and _is_same(p, log))]
    if not others:
        return
    columns = {key: values[key] for key in _LOG_COLUMNS if key in values}
    if log:
        yield from (key for key in ("sep", "layout") if key in values and "=" not in values[key])
        yield from (key for key, column in columns.items() if column.isdecimal())
    if names := {key: column for key, column in columns.items() if not column.isdecimal()}:
        from offchart._data.inputs.columns import read_table

        lacking: set[str] = set()
        # A pipe can be read only once. A file that cannot be read is the command's to report.
        for each in (path for path in others if not path.is_fifo()):
            with suppress(InputError):
                table = read_table(each, headings=names.values())
                lacking |= {key for key, column in names.items() if table.named(column) is None}
        yield from lacking
