from datetime import UTC, datetime

import pyarrow as pa
import pytest

from offchart._data.tables.times import parse_times


@pytest.mark.parametrize(
    ("spelled", "instant"),
    [
        ("2024-07", (2024, 7, 1)),
        ("2024-07-11 01:07:00.500 -0800", (2024, 7, 11, 9, 7, 0, 500_000)),
        ("2024-07-11 01:07 PM", (2024, 7, 11, 13, 7)),
        ("2024/07/11 1:07:30 pm", (2024, 7, 11, 13, 7, 30)),
        ("20240711T090700Z", (2024, 7, 11, 9, 7)),
        ("20240711 09:07:00", (2024, 7, 11, 9, 7)),
        ("Thu Jul 11 11:07:00 +0200 2024", (2024, 7, 11, 9, 7)),
        ("Thu Jul 11 09:07:00 UTC 2024", (2024, 7, 11, 9, 7)),
        ("Mon Jul  1 09:07:00 2024", (2024, 7, 1, 9, 7)),
    ],
)
def test_dates_as_warehouses_and_programs_write_them(spelled, instant):
    assert parse_times(pa.array([spelled])) == [datetime(*instant, tzinfo=UTC).timestamp()]
