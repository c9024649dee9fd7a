"""Add the rotation of arms, second goes, Prolific ids, both answers of a check, and sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    people = "offchart_participants"
    op.add_column(
        "offchart_study", sa.Column("turns", sa.Integer, nullable=False, server_default="0")
    )
    op.add_column(
        people, sa.Column("second_go", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column(people, sa.Column("prolific_id", sa.Text))
    op.add_column("offchart_trials", sa.Column("asked_familiarity", sa.Text))
    op.create_table("offchart_used_ids", sa.Column("hash", sa.Text, primary_key=True))
    op.create_table(
        "offchart_sign_ins",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
