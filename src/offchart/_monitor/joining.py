"""The steps that need the whole log: repeated events, outcomes on rows of their own, and caps.

The rows go to a temporary file as numbers, and DuckDB works on that, on disk where it must.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from offchart._base.errors import InputError, option
from offchart._base.files import scratch_folder
from offchart._base.notes import remark, warning
from offchart._base.words import counted
from offchart._data.tables.database import connect
from offchart._monitor.batches import NONE, OWN_CLICK, SLOT, Batch

_MEMORY = "400MB"
_BATCH_ROWS = 1 << 19
_EVENTS_AT_ONCE = 5_000_000  # so many fit in that memory
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
# Two servers' clocks differ a little, so a click may be logged just before its slot.
_SKEW = 60
_PLACE = '"arm", "user", "item", "time", "source"'


def seconds_in(within: str) -> float:
    """Return the length of a span such as "30m", "24h" or "7 days"."""
    found = re.fullmatch(
        r"(\d{1,9}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?",
        str(within).strip(),
    )
    if not found:
        raise InputError(f'{option("within")} is "{within}". Give a time, as 30m, 24h or 7d.')
    return float(found[1]) * _SECONDS[found[2][0]]


@contextmanager
def joined(
    batches: Iterable[Batch], outcomes: Sequence[str], *, within: float, max_user_items: int | None
) -> Iterator[tuple[Callable[[], Iterator[Batch]], list[str]]]:
    """Yield a way to read the rows with each event once and each outcome at its slot, and notes.

    Args:
        within: The seconds after a slot in which its user's outcome on its item is credited to it.
    """
    amounts = ["slots", *outcomes]
    with (
        scratch_folder() as folder,
        connect(spill_to=folder) as database,
    ):
        _write(batches, path := folder / "rows.parquet")
        database.execute(f"SET memory_limit = '{_MEMORY}'; SET preserve_insertion_order = false")
        database.read_parquet(str(path)).create_view("logged")
        notes = _merge_repeats(database, amounts)
        notes += _credit_outcomes(database, amounts, within)
        notes += _cap_users(database, max_user_items)

        def read() -> Iterator[Batch]:
            rows = database.sql('SELECT * FROM credited ANTI JOIN capped USING ("user")')
            for batch in rows.to_arrow_reader(_BATCH_ROWS):
                columns = (each.to_numpy(zero_copy_only=False) for each in batch.columns)
                yield dict(zip(batch.column_names, columns, strict=True))

        yield read, notes


def _write(batches: Iterable[Batch], path: Path) -> None:
    writer = None
    try:
        for batch in batches:
            table = pa.table({key: pa.array(batch[key], from_pandas=True) for key in sorted(batch)})
            writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
            writer.write_table(table, row_group_size=1 << 17)
    finally:
        if writer:
            writer.close()


def _merge_repeats(database: Any, amounts: Sequence[str]) -> list[str]:
    """Make the view `once`, in which the rows of one event are one row."""
    others = "arm", "user", "item", "source", "request", "kind", *amounts
    [(events,)] = database.execute(f"SELECT count(*) FROM logged WHERE event != {NONE}").fetchall()
    database.execute("CREATE TABLE repeated (event BIGINT, extra BIGINT)")
    parts = -(-events // _EVENTS_AT_ONCE)
    for part in range(parts):
        database.execute(f"""
            INSERT INTO repeated SELECT event, count(*) - 1 FROM logged
            WHERE event != {NONE} AND event % {parts} = {part} GROUP BY event HAVING count(*) > 1
        """)
    database.execute(f"""
        CREATE TABLE merged AS
        SELECT event, min("time") AS "time", {", ".join(f'max("{e}") AS "{e}"' for e in others)}
        FROM logged SEMI JOIN repeated USING (event) GROUP BY event;
        CREATE VIEW once AS
        SELECT * FROM logged ANTI JOIN repeated USING (event) UNION ALL BY NAME FROM merged
    """)
    [(rows,)] = database.execute("SELECT coalesce(sum(extra), 0) FROM repeated").fetchall()
    text = f"Skipped {counted(rows, 'row')} that repeat the event id of another."
    return [warning(text)] if rows else []


def _credit_outcomes(database: Any, amounts: Sequence[str], within: float) -> list[str]:
    """Make the view `credited`, in which an outcome has its slot's arm, user, item and time."""
    columns = _PLACE + "".join(f', "{each}"' for each in amounts)
    own = ", ".join(f'o."{each}"' for each in amounts)
    database.execute(f"""
        CREATE VIEW shown AS FROM once WHERE kind = {SLOT};
        CREATE TABLE outcomes AS
        SELECT row_number() OVER () AS number, * FROM once WHERE kind != {SLOT}
    """)
    [(total,)] = database.execute("SELECT count(*) FROM outcomes").fetchall()
    if not total:
        database.execute(f"CREATE VIEW credited AS SELECT {columns} FROM shown")
        return []
    database.execute(f"""
        CREATE TABLE found AS
        SELECT number, unnest(min(struct_pack(s.arm, s."user", s.item, s."time", s.source)))
        FROM outcomes o JOIN (FROM shown WHERE request != {NONE}) s USING (request)
        WHERE o.item IN ({NONE}, s.item) AND o.arm IN ({NONE}, s.arm)
            AND (o."user" IN ({NONE}, s."user") OR s."user" = {NONE})
        GROUP BY number;

        CREATE TABLE pending AS
        SELECT *, coalesce("time" + if("time" % 86400 = 0, 86399, {_SKEW}), 1e18) AS moment
        FROM outcomes ANTI JOIN found USING (number) WHERE "user" != {NONE};
        CREATE TABLE candidates AS
        SELECT "user", item, "time", min(arm) AS arm, min(source) AS source,
            coalesce("time", -1e18) AS moment
        FROM shown SEMI JOIN pending USING ("user", item) GROUP BY "user", item, "time";
        INSERT INTO found
        SELECT number, if(o.arm = {NONE}, s.arm, o.arm), s."user", s.item, s."time", s.source
        FROM pending o ASOF JOIN candidates s
            ON o."user" = s."user" AND o.item = s.item AND o.moment >= s.moment
        WHERE coalesce(o."time" - s."time" <= {within}, true);
        DROP TABLE pending; DROP TABLE candidates;

        CREATE VIEW unmatched AS FROM outcomes ANTI JOIN found USING (number);
        CREATE VIEW standing AS
        FROM unmatched WHERE kind = {OWN_CLICK} AND arm != {NONE} AND item != {NONE};
        CREATE VIEW credited AS
        SELECT {columns} FROM shown UNION ALL SELECT {columns} FROM standing UNION ALL
        SELECT f.* EXCLUDE (number), {own} FROM found f JOIN outcomes o USING (number)
    """)
    query = "SELECT (SELECT count(*) FROM unmatched) - (SELECT count(*) FROM standing)"
    [(lost,)] = database.execute(query).fetchall()
    how = f"by request id, or by user and item within the time of {option('within')}"
    if lost == total:
        raise InputError(
            f"No click or purchase matches a slot, {how}. Check that they use the same ids, and "
            "the same time zone."
        )
    text = f"Skipped {lost:,} of {counted(total, 'row')} of outcomes that match no slot, {how}."
    return [(warning if 10 * lost > total else remark)(text)] if lost else []


def _cap_users(database: Any, most: int | None) -> list[str]:
    """Make the table `capped`, of the users who were shown more distinct items than a cap."""
    if most is None:
        database.execute('CREATE TABLE capped ("user" BIGINT)')
        return []
    database.execute(f"""
        CREATE TABLE busy AS
        SELECT "user" FROM shown WHERE "user" != {NONE} GROUP BY "user" HAVING count(*) > {most};
        CREATE TABLE capped AS
        SELECT "user" FROM (SELECT DISTINCT "user", item FROM shown SEMI JOIN busy USING ("user"))
        GROUP BY "user" HAVING count(*) > {most}
    """)
    [(users,)] = database.execute("SELECT count(*) FROM capped").fetchall()
    text = f"Skipped {counted(users, 'user')} who were shown more than {counted(most, 'item')}."
    return [warning(text)] if users else []
