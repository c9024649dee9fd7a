"""Ids that a program hands over one by one, as text. It imports nothing heavy."""

from numbers import Integral, Real


def id_text(value: object) -> str | None:
    """Return an id as a table spells it, though it came as bytes or through a float, or None."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return str(int(number)) if number.is_integer() else None if number != number else str(value)
    # The second is what pandas has for a missing value.
    return None if value is None or type(value).__name__ == "NAType" else str(value)
