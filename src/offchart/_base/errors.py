"""The errors that users are meant to see, and the checks that raise them most often."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class WithheldError(InputError):
    """An output would have been unsafe to serve, so nothing was written. A command exits with 1."""


# The flags of the running command, by keyword. It is empty in a Python program. Threads must see
# it too, so it is no context variable.
_flags: dict[str, str] = {}


@contextmanager
def naming_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Make errors name these flags in place of their Python keywords."""
    _flags.update(flags)
    try:
        yield
    finally:
        _flags.clear()


def option(keyword: str, flag: str | None = None) -> str:
    """Return an option as this user writes it: `user_col=` in Python, `--user-col` in a command.

    Args:
        flag: The flag, where it is not the keyword with dashes.
    """
    if not _flags:
        return f"{keyword}="
    return flag or _flags.get(keyword) or f"--{keyword.replace('_', '-')}"


def _refusal(name: str, wanted: str, value: object) -> InputError:
    return InputError(f"{_flags.get(name, name)} must be {wanted}, not {value!r}.")


def check_count(name: str, value: object, *, least: int = 1) -> None:
    """Refuse anything but a whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise _refusal(name, f"a whole number of at least {least}", value)


def check_fraction(name: str, value: object) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise _refusal(name, "a number from 0 to 1", value)


def share_of(name: str, value: float | str) -> float:
    """Return a share that is given as 0.02, "0.02" or "2%". Text of 1 or more needs its "%"."""
    if not isinstance(value, str):
        check_fraction(name, value)
        return float(value)
    digits = value.strip().replace(",", ".")
    in_percent = digits.endswith("%")
    try:
        share = float(digits.removesuffix("%")) / (100 if in_percent else 1)
    except ValueError:
        share = -1
    if not (0 <= share < 1 or (share == 1 and in_percent)):
        raise InputError(f'{_flags.get(name, name)} is "{value}". Give a share, as 2% or as 0.02.')
    return share


def check_positive(name: str, value: object) -> None:
    """Refuse anything but a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise _refusal(name, "a number above 0", value)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of the choices."""
    if value not in choices:
        raise _refusal(name, f"one of {', '.join(choices)}", value)


def check_extra(extra: str, *modules: str) -> None:
    """Refuse to go on without the modules of an optional extra, and name its install command."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"This needs the {extra} extra, and {module} is not installed. "
                f"Install it with: pip install 'offchart[{extra}]' "
                f"(in a checkout: pip install '.[{extra}]')."
            )


def check_version(name: str, found: object, newest: int) -> None:
    """Refuse a stored file whose format version this release does not know."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{name} has no valid format version, so offchart did not write it.")
    if found > newest:
        raise InputError(
            f"{name} has format version {found}, from a newer offchart; this one reads up to "
            f"version {newest}. Upgrade offchart to open it."
        )
