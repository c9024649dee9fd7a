"""Numbers as people read them."""

UNDEFINED = "\N{EN DASH}"


def number(value: float | None, digits: int = 3) -> str:
    """Return "1,234.568"."""
    return UNDEFINED if value is None else f"{value:z,.{digits}f}"


def count(value: float | None) -> str:
    """Return "1,235"."""
    return number(value, 0)


def signed(value: float | None, digits: int = 3) -> str:
    """Return "+0.012"."""
    return UNDEFINED if value is None else f"{value:+z,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    """Return "31.4%". Rounding never turns some into none, or most into all."""
    if value is None:
        return UNDEFINED
    least = 10.0 ** -(digits + 2)
    if 1e-12 < value < least / 2:
        return f"<{least:.{digits}%}"
    if 1e-12 < 1 - value < least / 2:
        return f">{1 - least:.{digits}%}"
    return f"{value:z,.{digits}%}"


def change(value: float | None, digits: int = 1) -> str:
    """Return a relative change as "+3.1%"."""
    return UNDEFINED if value is None else f"{value:+z,.{digits}%}"


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    """Return "-0.002 to +0.012"."""
    if low is None or high is None:
        return UNDEFINED
    return f"{signed(low, digits)} to {signed(high, digits)}"
