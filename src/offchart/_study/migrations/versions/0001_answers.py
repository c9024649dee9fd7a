"""Create the tables of the study, its participants and their trials."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("offchart_study", sa.Column("id", sa.Text, primary_key=True))
    op.create_table(
        "offchart_participants",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("pseudonym", sa.Text, nullable=False, unique=True),
        sa.Column("code_hash", sa.Text, nullable=False, unique=True),
        sa.Column("seeded_by", sa.Text),
        sa.Column("consented_at", sa.Double, nullable=False),
        sa.Column("active_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "offchart_trials",
        sa.Column(
            "participant",
            sa.Integer,
            sa.ForeignKey("offchart_participants.number", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("item", sa.Text),
        sa.Column("arms", sa.JSON, nullable=False),
        sa.Column("asked_rating", sa.Integer),
        sa.Column("familiarity", sa.Text),
        sa.Column("rating", sa.Integer),
        sa.Column("listened", sa.Double),
        sa.Column("replays", sa.Integer),
        sa.Column("answered_at", sa.Double),
    )
