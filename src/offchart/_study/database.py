"""A study's database, on SQLite or PostgreSQL: its tables, opening it, and upgrading it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from offchart._base.errors import InputError, check_version, option
from offchart._study.folder import SQLITE_FILE

VERSION_TABLE = "offchart_version"
_WAIT_SECONDS = 60
# The URL is not repeated, since it may hold a password.
_BAD_URL = (
    "The database URL must be like postgresql://user:password@host/name or sqlite:///file. "
    "Write an @ in a password as %40."
)

# The tables as they are after the last migration.
metadata = sa.MetaData()

owner = sa.Table(
    "offchart_study",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("turns", sa.Integer, nullable=False, server_default="0"),  # how many got trials
)

participants = sa.Table(
    "offchart_participants",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("pseudonym", sa.Text, nullable=False, unique=True),
    sa.Column("code_hash", sa.Text, nullable=False, unique=True),
    sa.Column("seeded_by", sa.Text),  # null until the trials are drawn
    sa.Column("consented_at", sa.Double, nullable=False),
    sa.Column("active_at", sa.Double, nullable=False),  # when the current trial was reached
    sa.Column("second_go", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("prolific_id", sa.Text),
    sqlite_autoincrement=True,
)

trials = sa.Table(
    "offchart_trials",
    metadata,
    sa.Column(
        "participant",
        sa.Integer,
        sa.ForeignKey(participants.c.number, ondelete="CASCADE"),
        primary_key=True,
    ),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),  # random: all that the browser knows of a trial
    sa.Column("item", sa.Text),  # null in an attention check
    sa.Column("arms", sa.JSON, nullable=False),
    sa.Column("asked_rating", sa.Integer),
    sa.Column("familiarity", sa.Text),
    sa.Column("rating", sa.Integer),
    sa.Column("listened", sa.Double),
    sa.Column("replays", sa.Integer),
    sa.Column("answered_at", sa.Double),
    sa.Column("asked_familiarity", sa.Text),  # null in checks that were drawn by version 1
)

# A hash of each Prolific id that has had its go, and of each invitation whose holder opted out.
# It is all that stays of someone who withdraws.
used_ids = sa.Table("offchart_used_ids", metadata, sa.Column("hash", sa.Text, primary_key=True))

sign_ins = sa.Table(
    "offchart_sign_ins",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
)


def open_database(folder: Path, url: str | None, study_id: str, *, create: bool) -> sa.Engine:
    """Connect to `url`, or to the SQLite file in the folder.

    Args:
        create: Whether to make the tables in a database that has none, or to refuse it. If
            not, an SQLite file is read into a copy, so an older or read-only one stays as it is.
    """
    address = _address(url) if url else sa.URL.create("sqlite", database=str(folder / SQLITE_FILE))
    on_sqlite = address.drivername == "sqlite"
    name = str(address.database if on_sqlite else address.set(query={}))
    try:
        engine = _sqlite(address, copy=not create) if on_sqlite else _postgresql(address)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(_BAD_URL) from None
    try:
        if on_sqlite and not create and not Path(name).exists():
            raise _never_served(name)
        with engine.begin() as connection:
            _migrate(connection, name, study_id, create=create)
    except sa.exc.DBAPIError as error:
        engine.dispose()
        reason = str(error.orig).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot open the database {name}: {reason}.") from error
    except InputError:
        engine.dispose()
        raise
    return engine


def _address(url: str) -> sa.URL:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = sa.URL.create("unknown")
    # A password ends at its first @, and the rest of it would be looked up and shown as a host.
    if "@" in (address.host or ""):
        raise InputError(_BAD_URL)
    if address.get_backend_name() in ("postgresql", "postgres"):
        return address.set(drivername="postgresql+psycopg")
    if address.get_backend_name() == "sqlite" and address.database not in (None, "", ":memory:"):
        return address.set(drivername="sqlite")
    raise InputError(_BAD_URL)


def _postgresql(address: sa.URL) -> sa.Engine:
    return sa.create_engine(
        address,
        connect_args={"connect_timeout": 10},
        pool_pre_ping=True,
        pool_timeout=_WAIT_SECONDS,
        hide_parameters=True,
    )


def _sqlite(address: sa.URL, *, copy: bool) -> sa.Engine:
    # With one connection, requests queue in the pool and never meet a locked file. The rollback
    # journal, unlike a write-ahead log, keeps no copy of erased rows.
    engine = sa.create_engine(
        address,
        connect_args={"timeout": _WAIT_SECONDS, "isolation_level": None},
        pool_size=1,
        max_overflow=0,
        pool_timeout=_WAIT_SECONDS,
        hide_parameters=True,
    )

    if copy:
        sa.event.listen(engine, "do_connect", lambda *_: _in_memory(str(address.database)))

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    # The driver's own transactions leave out CREATE TABLE, so a migration could stop half-way.
    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    return engine


def _in_memory(path: str) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as stored:
        stored.backup(copy)
    return copy


def _migrate(connection: sa.Connection, name: str, study_id: str, *, create: bool) -> None:
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", "offchart._study:migrations")
    newest = int(ScriptDirectory.from_config(config).get_current_head() or 0)
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    found = context.get_current_revision()
    if found is not None:
        check_version(f"The database {name}", int(found) if found.isdecimal() else None, newest)
    elif not create:
        raise _never_served(name)
    command.upgrade(config, "head")
    if found is None:
        connection.execute(owner.insert().values(id=study_id))
    elif connection.scalar(sa.select(owner.c.id)) != study_id:
        raise InputError(
            f"The database {name} holds the answers of another study. Give each study a "
            "database of its own."
        )


def _never_served(name: str) -> InputError:
    return InputError(
        f"There are no answers in {name}: the study has not been served on it. If it was served "
        f"with {option('database')}, give the same URL here."
    )
