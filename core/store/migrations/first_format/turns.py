"""Turns, their traces and their evaluation."""

import sqlalchemy as sa
from alembic import op

from core.store.migrations.first_format import BIG_ID


def create_tables() -> None:
    _evalresult()
    _evalrun()
    _replay()
    _savedcase()
    _attachedtext()
    _turn()
    _turnevent()
    _usage()


def _evalresult() -> None:
    op.create_table(
        "evalresult",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("case_id", sa.String, nullable=False),
        sa.Column("category", sa.String, nullable=False),
        sa.Column("passed", sa.Boolean, nullable=False),
        sa.Column("tool_called", sa.Boolean),
        sa.Column("tokens", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("problem", sa.String, nullable=False),
        sa.Column("answer", sa.String, nullable=False),
    )
    op.create_index("ix_evalresult_run_id", "evalresult", ["run_id"])


def _evalrun() -> None:
    op.create_table(
        "evalrun",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("suite", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("router_help", sa.Boolean, nullable=False),
        sa.Column("cases", sa.Integer, nullable=False),
        sa.Column("passed", sa.Integer, nullable=False),
        sa.Column("tool_call_rate", sa.Float),
        sa.Column("tokens", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )


def _replay() -> None:
    op.create_table(
        "replay",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("turn_id", sa.String, nullable=False),
        sa.Column("model", sa.String),
        sa.Column("instructions", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("answer", sa.String, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("tools", sa.JSON, nullable=False),
        sa.Column("grounding", sa.Float),
        sa.Column("score", sa.Float),
        sa.Column("tokens", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_replay_turn_id", "replay", ["turn_id"])


def _savedcase() -> None:
    op.create_table(
        "savedcase",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("turn_id", sa.String, nullable=False),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("case", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )


def _attachedtext() -> None:
    op.create_table(
        "attachedtext",
        sa.Column("turn_id", sa.String, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("conversation", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("passages", sa.JSON, nullable=False),
    )
    op.create_index("ix_attachedtext_conversation", "attachedtext", ["conversation"])


def _turn() -> None:
    op.create_table(
        "turn",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("work_id", BIG_ID),
        sa.Column("message_ref", sa.String, nullable=False),
        sa.Column("platform", sa.String, nullable=False),
        sa.Column("identity", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("conversation", sa.String, nullable=False),
        sa.Column("audience", sa.String, nullable=False),
        sa.Column("private", sa.Boolean, nullable=False),
        sa.Column("place_name", sa.String, nullable=False),
        sa.Column("address", sa.JSON, nullable=False),
        sa.Column("question", sa.String, nullable=False),
        sa.Column("answer", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("error", sa.String),
        sa.Column("erased", sa.Boolean, nullable=False),
        sa.Column("decision", sa.String),
        sa.Column("route", sa.JSON, nullable=False),
        sa.Column("route_correction", sa.JSON),
        sa.Column("tools", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("llm_calls", sa.Integer, nullable=False),
        sa.Column("prompt_tokens", sa.Integer, nullable=False),
        sa.Column("completion_tokens", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Float, nullable=False),
        sa.Column("latency_ms", sa.Float),
        sa.Column("grounded", sa.Boolean),
        sa.Column("grounding", sa.Float),
        sa.Column("score", sa.Float),
        sa.Column("score_grounding", sa.Float),
        sa.Column("score_completeness", sa.Float),
        sa.Column("score_specificity", sa.Float),
        sa.Column("score_redundancy", sa.Float),
        sa.Column("score_faithfulness", sa.Float),
        sa.Column("confidence", sa.String),
        sa.Column("feedback", sa.Integer),
        sa.Column("unanswered", sa.Boolean, nullable=False),
        sa.Column("reviewed", sa.Boolean, nullable=False),
    )
    op.create_index("ix_turn_audience", "turn", ["audience"])
    op.create_index("ix_turn_conversation", "turn", ["conversation", "created_at"])
    op.create_index(
        "ix_turn_figures",
        "turn",
        [
            "created_at",
            "platform",
            "model",
            "identity",
            "status",
            "latency_ms",
            "score",
            "feedback",
            "prompt_tokens",
            "completion_tokens",
            "cost_usd",
        ],
    )
    op.create_index("ix_turn_identity", "turn", ["identity", "created_at"])
    op.create_index("ix_turn_kinds", "turn", ["tools", "model", "platform"])
    op.create_index("ix_turn_message_ref", "turn", ["message_ref"])


def _turnevent() -> None:
    op.create_table(
        "turnevent",
        sa.Column("id", BIG_ID, primary_key=True),
        sa.Column("turn_id", sa.String, nullable=False),
        sa.Column("data", sa.String, nullable=False),
    )
    op.create_index("ix_turnevent_turn_id", "turnevent", ["turn_id"])


def _usage() -> None:
    op.create_table(
        "usage",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("identity", sa.String, primary_key=True),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("purpose", sa.String, primary_key=True),
        sa.Column("calls", sa.Integer, nullable=False),
        sa.Column("prompt_tokens", sa.Integer, nullable=False),
        sa.Column("completion_tokens", sa.Integer, nullable=False),
        sa.Column("cost_usd", sa.Float, nullable=False),
    )
