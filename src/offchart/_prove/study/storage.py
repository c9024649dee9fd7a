"""Participants and their answers. Each method is one transaction, and safe to repeat."""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from offchart._prove.study.plan import Trial
from offchart._prove.study.schema import participants, trials

Row = sa.Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Answer:
    """What a participant said of one clip, and how they listened."""

    familiarity: str
    rating: int
    listened: float
    replays: int


@dataclass(frozen=True)
class Participant:
    """Someone who has consented, with their trials in order."""

    number: int
    active_at: float
    trials: Sequence[Row]

    @property
    def current(self) -> Row | None:
        """The first trial that has no answer."""
        return next((trial for trial in self.trials if trial.answered_at is None), None)


@dataclass(frozen=True)
class Progress:
    """How far the participants have come."""

    consented: int
    finished: int
    inattentive: int
    answers: int


_participant = (
    sa.select(participants.c.number, participants.c.active_at, trials)
    .select_from(participants.outerjoin(trials))
    .where(participants.c.code_hash == sa.bindparam("hash"))
    .order_by(trials.c.position)
)
_standing = (
    sa.select(
        trials.c.participant,
        (sa.func.count(trials.c.answered_at) == sa.func.count()).label("finished"),
        (sa.func.count().filter(trials.c.rating != trials.c.asked_rating) == 0).label("attentive"),
        sa.func.count(trials.c.answered_at).filter(trials.c.item.is_not(None)).label("answers"),
    )
    .group_by(trials.c.participant)
    .subquery()
)


class Storage:
    """A study's database. A participant is known by a secret code, of which it keeps the hash."""

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def close(self) -> None:
        self.engine.dispose()

    def find(self, code: str) -> Participant | None:
        with self.engine.connect() as connection:
            rows = connection.execute(_participant, {"hash": _hash(code)}).all()
        if not rows:
            return None
        return Participant(rows[0].number, rows[0].active_at, [row for row in rows if row.key])

    def consent(self, code: str) -> None:
        now = time.time()
        row = {"pseudonym": f"p{secrets.token_hex(6)}", "consented_at": now, "active_at": now}
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            connection.execute(participants.insert(), row | {"code_hash": _hash(code)})

    def assign(self, number: int, plan: Sequence[Trial], *, seeded_by: str) -> None:
        """Store a participant's trials, unless they have some already."""
        claim = participants.update().where(
            participants.c.number == number, participants.c.seeded_by.is_(None)
        )
        rows = [
            asdict(trial) | {"participant": number, "position": at, "key": secrets.token_hex(12)}
            for at, trial in enumerate(plan, start=1)
        ]
        with self.engine.begin() as connection:
            if connection.execute(
                claim, {"seeded_by": seeded_by, "active_at": time.time()}
            ).rowcount:
                connection.execute(trials.insert(), rows)

    def answer(self, number: int, position: int, answer: Answer) -> None:
        """Store the answer to a trial. The first one stands, whatever is sent after it."""
        now = time.time()
        person = participants.update().where(participants.c.number == number)
        unanswered = trials.update().where(
            trials.c.participant == number,
            trials.c.position == position,
            trials.c.answered_at.is_(None),
        )
        with self.engine.connect() as connection:
            # The participant's row is locked first, as in `erase`, so the two cannot deadlock.
            connection.execute(person, {"active_at": now})
            if connection.execute(unanswered, asdict(answer) | {"answered_at": now}).rowcount:
                connection.commit()

    def erase(self, code: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(participants.delete().where(participants.c.code_hash == _hash(code)))

    def progress(self) -> Progress:
        counts = sa.select(
            sa.func.count(),
            sa.func.count().filter(_standing.c.finished),
            sa.func.count().filter(~_standing.c.attentive),
            sa.func.coalesce(sa.func.sum(_standing.c.answers), 0),
        ).select_from(
            participants.outerjoin(_standing, _standing.c.participant == participants.c.number)
        )
        with self.engine.connect() as connection:
            return Progress(*map(int, connection.execute(counts).one()))

    def table(self) -> dict[str, list[Any]]:
        """Return one row for each rated clip and each arm that proposed it."""
        rated = (
            sa.select(
                participants.c.pseudonym.label("participant"),
                trials.c.arms.label("arm"),
                *trials.c["item", "familiarity", "rating", "position"],
                trials.c.listened.label("seconds_listened"),
                trials.c.replays,
                participants.c.seeded_by,
                *_standing.c["finished", "attentive"],
            )
            .select_from(participants.join(trials))
            .join(_standing, _standing.c.participant == participants.c.number)
            .where(trials.c.item.is_not(None), trials.c.answered_at.is_not(None))
            # The order of arrival could tell who is who.
            .order_by(participants.c.pseudonym, trials.c.position)
        )
        with self.engine.connect() as connection:
            found = connection.execute(rated).mappings().all()
        rows = [{**row, "arm": arm} for row in found for arm in row["arm"]]
        return {name: [row[name] for row in rows] for name in rated.selected_columns.keys()}  # noqa: SIM118


def _hash(code: str) -> str:
    return sha256(code.encode()).hexdigest()
