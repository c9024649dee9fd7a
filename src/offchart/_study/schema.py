"""The tables as they are after the last migration."""

import sqlalchemy as sa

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

# A hash of each Prolific id that has had its go. It stays when the participant withdraws.
used_ids = sa.Table("offchart_used_ids", metadata, sa.Column("hash", sa.Text, primary_key=True))

sign_ins = sa.Table(
    "offchart_sign_ins",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("expires_at", sa.Double, nullable=False),
)
