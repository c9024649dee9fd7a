"""The former home of the formats of `metrics.py`."""

from offchart._evaluate.metrics import COUNT, SHARE, Format, decimals

__all__ = ["COUNT", "SHARE", "Format", "decimals"]
