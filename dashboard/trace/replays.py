"""A turn's answer beside those of its replays."""

import streamlit as st
from markupsafe import Markup

from core.admin.insight import evaluations
from core.admin.insight.traces import Trace
from core.admin.insight.viewer import Viewer
from core.store.evaluations import Replay
from dashboard import text, waiting

_MOST_SHOWN = 5


def show(viewer: Viewer, trace: Trace) -> None:
    def read() -> list[Replay]:
        return viewer.db.run(evaluations.replays, viewer, trace.turn.id)

    replays = read()
    for replay in replays[:_MOST_SHOWN]:
        with st.card("Replay", caption=text.when(replay.created_at), height="content"):
            before, after = st.columns(2)
            with before:
                _show_original(trace)
            with after:
                _show_replay(viewer, replay)
    if queued := _queued(replays):
        waiting.redraw_when(lambda: _queued(read()) != queued)


def _queued(replays: list[Replay]) -> list[int]:
    return [replay.id for replay in replays if replay.status == "queued"]


def _show_original(trace: Trace) -> None:
    turn = trace.turn
    tokens = turn.prompt_tokens + turn.completion_tokens
    text.show(text.quiet("Original", turn.model), text.prose(trace.answer))
    text.show(_figures(turn.score, turn.grounding, tokens))


def _show_replay(viewer: Viewer, replay: Replay) -> None:
    instructions = f"“{replay.instructions}”" if replay.instructions else ""
    heading = text.quiet("Replayed", replay.model or "", instructions)
    if replay.status == "queued":
        text.show(heading, text.block("pulse", "Answering…"))
        waiting.warn_if_stopped(viewer, "the replay waits")
    elif replay.error:
        text.show(heading, text.block("poor", replay.error))
    else:
        text.show(heading, text.prose(replay.answer))
        text.show(_figures(replay.score, replay.grounding, replay.tokens))


def _figures(score: float | None, grounding: float | None, tokens: int) -> Markup:
    shares = {"score": score, "grounding": grounding}
    tags = [
        text.tag(f"{name} {share:.0%}", text.tone_of(share))
        for name, share in shares.items()
        if share is not None
    ]
    return text.joined([*tags, text.tag(text.counted(tokens, "token"))])
