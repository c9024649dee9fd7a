"""Moved to `timestamps`."""

from offchart._data.inputs.timestamps import is_unix_time as is_unix_time
