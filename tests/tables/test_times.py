from datetime import UTC, datetime

import pytest

import offchart as oc


def time_of(spelled):
    columns = {"user": ["u"], "item": ["a"], "when": [spelled]}
    log = oc.read_interactions(columns, reading=oc.Reading(time_col="when"))
    return log.to_pandas().timestamp[0]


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
        ("2024-01-02 03:04:05.678 Z", (2024, 1, 2, 3, 4, 5, 678_000)),
        ("2024-01-02 03:04:05.1234567 +01:00", (2024, 1, 2, 2, 4, 5, 123_456)),
        ("2024-07-11 11:07:00 CEST", (2024, 7, 11, 9, 7)),
        ("2024-07-11 11:07 CEST", (2024, 7, 11, 9, 7)),
        ("2024-07-11 10:07:00 Europe/London", (2024, 7, 11, 9, 7)),
        ("Jul 11, 2024 2:07 AM PDT", (2024, 7, 11, 9, 7)),
        ("Thu Jul 11 05:07:00 EDT 2024", (2024, 7, 11, 9, 7)),
        ("Mon Jul  1 09:07:00 2024", (2024, 7, 1, 9, 7)),
    ],
)
def test_dates_as_warehouses_and_programs_write_them(spelled, instant):
    assert time_of(spelled) == datetime(*instant, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("zone", ["BST", "IST", "CST", "bst"])
def test_an_ambiguous_zone_is_refused(zone):
    with pytest.raises(oc.InputError, match=f"{zone} may stand for several time zones"):
        time_of(f"2024-07-11 09:07:00 {zone}")
