"""Participants and their answers. Each method is one transaction, and safe to repeat."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any, Literal

import sqlalchemy as sa

from offchart._study.database import owner, participants, sign_ins, trials, used_ids
from offchart._study.plan import PlannedTrial

Row = sa.Row[*tuple[Any, ...]]
# Why an invitation is not offered again. Someone who declined has seen nothing, and may yet join.
OptOut = Literal["declined", "withdrew"]


@dataclass(frozen=True)
class TrialAnswer:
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
    prolific_id: str | None
    attentive: bool
    trials: Sequence[Row]

    @property
    def current(self) -> Row | None:
        """The first trial that has no answer."""
        return next((trial for trial in self.trials if trial.answered_at is None), None)


@dataclass(frozen=True)
class Standing:
    """How far a participant has come. `answered` and `total` count attention checks too."""

    pseudonym: str
    code_hash: str
    prolific_id: str | None
    second_go: bool
    active_at: float
    answered: int
    total: int
    failed_checks: int

    @property
    def finished(self) -> bool:
        return 0 < self.total == self.answered


_is_failed_check = sa.and_(
    trials.c.asked_rating.is_not(None),
    (trials.c.rating != trials.c.asked_rating)
    | (trials.c.familiarity != trials.c.asked_familiarity),
)
_participant = (
    sa.select(
        *participants.c["number", "active_at", "prolific_id"],
        trials,
        _is_failed_check.label("failed"),
    )
    .select_from(participants.outerjoin(trials))
    .where(participants.c.code_hash == sa.bindparam("hash"))
    .order_by(trials.c.position)
)
_standings = (
    sa.select(
        *participants.c["pseudonym", "code_hash", "prolific_id", "second_go", "active_at"],
        sa.func.count(trials.c.answered_at).label("answered"),
        sa.func.count(trials.c.position).label("total"),
        sa.func.count().filter(_is_failed_check).label("failed_checks"),
    )
    .select_from(participants.outerjoin(trials))
    .group_by(participants.c.number)
)


class Storage:
    """A study's database. A participant is known by a secret code, of which it keeps the hash."""

    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine

    def close(self) -> None:
        self.engine.dispose()

    def find(self, code: str) -> Participant | None:
        with self.engine.connect() as connection:
            rows = connection.execute(_participant, {"hash": hashed(code)}).all()
        if not rows:
            return None
        return Participant(
            *rows[0][:3],
            attentive=not any(row.failed for row in rows),
            trials=[row for row in rows if row.key],
        )

    def consent(
        self, code: str, *, second_go: bool = False, prolific_id: str | None = None
    ) -> None:
        """Store a new participant, unless the code is known or the Prolific id has had its go."""
        now = time.time()
        row = {
            "pseudonym": f"p{secrets.token_hex(6)}",
            "code_hash": hashed(code),
            "consented_at": now,
            "active_at": now,
            "second_go": second_go,
            "prolific_id": prolific_id,
        }
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            if prolific_id:
                connection.execute(used_ids.insert(), {"hash": _id_hash(connection, prolific_id)})
            connection.execute(participants.insert(), row)
            connection.execute(used_ids.delete().where(used_ids.c.hash == _mark("declined", code)))

    def has_had_a_go(self, prolific_id: str) -> bool:
        with self.engine.connect() as connection:
            used = used_ids.select().where(used_ids.c.hash == _id_hash(connection, prolific_id))
            return connection.execute(used).first() is not None

    def assign(
        self, number: int, draw: Callable[[int], Sequence[PlannedTrial]], *, seeded_by: str
    ) -> bool:
        """Store a participant's trials, unless they have some already.

        Args:
            draw: Returns the trials, given how many participants got theirs before.

        Returns:
            False if `draw` gave no trials. Then nothing is stored, and no turn is used up.
        """
        claim = participants.update().where(
            participants.c.number == number, participants.c.seeded_by.is_(None)
        )
        with self.engine.connect() as connection:
            claimed = connection.execute(claim, {"seeded_by": seeded_by, "active_at": time.time()})
            if not claimed.rowcount:
                return True
            connection.execute(owner.update().values(turns=owner.c.turns + 1))
            plan = draw(connection.execute(sa.select(owner.c.turns)).scalar_one() - 1)
            rows = [
                asdict(trial)
                | {"participant": number, "position": at, "key": secrets.token_hex(12)}
                for at, trial in enumerate(plan, start=1)
            ]
            if rows:
                connection.execute(trials.insert(), rows)
                connection.commit()
            return bool(rows)

    def answer(self, number: int, position: int, answer: TrialAnswer) -> None:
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

    def opt_out(self, code: str, how: OptOut) -> None:
        """Note that an invitation is not to be offered again, with no time or other detail."""
        with suppress(sa.exc.IntegrityError), self.engine.begin() as connection:
            connection.execute(used_ids.insert(), {"hash": _mark(how, code)})

    def has_withdrawn(self, code: str) -> bool:
        with self.engine.connect() as connection:
            marked = used_ids.select().where(used_ids.c.hash == _mark("withdrew", code))
            return connection.execute(marked).first() is not None

    def opted_out(self) -> set[str]:
        """Return the hash of each invitation whose holder declined or withdrew."""
        marks = sa.select(used_ids.c.hash).where(used_ids.c.hash.contains(":"))
        with self.engine.connect() as connection:
            return {mark.partition(":")[2] for mark in connection.scalars(marks)}

    def replace_code(self, prolific_id: str, code: str) -> bool:
        """Give a participant a new code in place of a lost one. Return whether they were found."""
        person = participants.update().where(participants.c.prolific_id == prolific_id)
        with self.engine.begin() as connection:
            return bool(connection.execute(person.values(code_hash=hashed(code))).rowcount)

    def erase(self, code: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(
                participants.delete().where(participants.c.code_hash == hashed(code))
            )

    def standings(self) -> list[Standing]:
        """Return every participant, by pseudonym: the order of arrival could tell who is who."""
        with self.engine.connect() as connection:
            rows = connection.execute(_standings.order_by(participants.c.pseudonym))
            return [Standing(**row) for row in rows.mappings()]

    def table(self) -> dict[str, list[Any]]:
        """Return one row for each rated clip and each arm that proposed it, by pseudonym."""
        standing = _standings.subquery()
        rated = (
            sa.select(
                participants.c.pseudonym.label("participant"),
                trials.c.arms.label("arm"),
                *trials.c["item", "familiarity", "rating", "position"],
                trials.c.listened.label("seconds_listened"),
                trials.c.replays,
                participants.c.seeded_by,
                (standing.c.answered == standing.c.total).label("finished"),
                (standing.c.failed_checks == 0).label("attentive"),
                *participants.c["second_go", "prolific_id"],
            )
            .select_from(participants.join(trials))
            .join(standing, standing.c.pseudonym == participants.c.pseudonym)
            .where(trials.c.item.is_not(None), trials.c.answered_at.is_not(None))
            .order_by(participants.c.pseudonym, trials.c.position)
        )
        with self.engine.connect() as connection:
            found = connection.execute(rated).mappings().all()
        rows = [{**row, "arm": arm} for row in found for arm in row["arm"]]
        return {name: [row[name] for row in rows] for name in rated.selected_columns.keys()}  # noqa: SIM118

    def sign_in(self, secret: str, seconds: float) -> None:
        """Let an organiser's secret open their pages for a time."""
        now = time.time()
        with self.engine.begin() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.expires_at < now))
            connection.execute(
                sign_ins.insert(), {"hash": hashed(secret), "expires_at": now + seconds}
            )

    def is_signed_in(self, secret: str) -> bool:
        valid = sign_ins.select().where(
            sign_ins.c.hash == hashed(secret), sign_ins.c.expires_at > time.time()
        )
        with self.engine.connect() as connection:
            return connection.execute(valid).first() is not None

    def sign_out(self, secret: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(sign_ins.delete().where(sign_ins.c.hash == hashed(secret)))


def hashed(secret: str) -> str:
    """Return the form in which the database keeps a secret."""
    return sha256(secret.encode()).hexdigest()


def _mark(how: OptOut, code: str) -> str:
    return f"{how}:{hashed(code)}"


def _id_hash(connection: sa.Connection, prolific_id: str) -> str:
    """Mix the study's id in, so that the hashes of two studies cannot be matched."""
    return hashed(f"{connection.scalar(sa.select(owner.c.id))}:{prolific_id}")
