import csv
import io
import math
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from statistics import fmean
from zoneinfo import ZoneInfo

import pytest

from core.admin.insight import activity, export, quality, review, status, turns
from core.admin.insight.periods import Period
from core.admin.insight.sql import PAGE_SIZE
from core.admin.insight.turns import Filters
from core.store import health, work
from core.store.health import PartHealth
from core.types.events import AXES
from tests.insight import add_turn


def found(viewer, page=1, **filters):
    listing = viewer.db.run(turns.listing, viewer, Filters(**filters), page)
    return [row.turn.id for row in listing.rows]


def test_each_filter_picks_its_turn(services, viewer):
    now = services.clock.now()
    add_turn(services, tools=",web_search_pro,webxsearch,", score=0.9, feedback=1)
    for fields, filters in [
        ({"id": "0a1b2c3d4e5f"}, {"id": "0a1b2c3d4e5f"}),
        ({"platform": "discord"}, {"platform": "discord"}),
        ({"identity": "slack:ben"}, {"identity": "slack:ben"}),
        ({"decision": "autonomous_task"}, {"decision": "autonomous_task"}),
        ({"tools": ",calculator,web_search,"}, {"tool": "web_search"}),
        ({"score": 0.3}, {"score_to": 0.5}),
        ({"feedback": -1}, {"feedback": -1}),
        ({"status": "failed"}, {"failed": True}),
        ({"created_at": now - timedelta(days=2)}, {"until": now - timedelta(days=1)}),
        ({"created_at": now + timedelta(days=2)}, {"since": now + timedelta(days=1)}),
    ]:
        turn_id = add_turn(services, **fields)
        assert found(viewer, **filters) == [turn_id], filters


def test_a_search_takes_every_character_as_it_is(services, viewer):
    texts = [
        "100% sure",
        "1000 sure",
        "a_b",
        "axb",
        "été [x]*",
        "été x",
        "it's C:\\dir/",
        "会議は金曜日",
    ]
    ids = {text: add_turn(services, answer=text) for text in texts}
    searches = {"SURE 100%": 0, "A_B": 2, "été [x]*": 4, "'s c:\\dir/": 6, "金曜": 7, "axb\0": 3}
    for words, position in searches.items():
        assert found(viewer, text=words) == [ids[texts[position]]], words
    if viewer.db.is_sqlite:  # PostgreSQL folds case by the database's locale
        assert len(found(viewer, text="ÉTÉ")) == 2


def test_a_reference_is_found_in_whatever_was_pasted(services, viewer):
    turn_id = add_turn(services, id="0a1b2c3d4e5f", private=True)
    for pasted in (
        "0A1B2C3D4E5F",
        "Sorry (reference `0a1b2c3d4e5f`).",
        "/traces?turn=0a1b2c3d4e5f",
    ):
        assert viewer.db.run(turns.by_reference, pasted) == turn_id
    assert viewer.db.run(turns.by_reference, "ffffffffffff") is None


def test_pages_hold_each_turn_once_newest_first(services, viewer, clock):
    ids = []
    for _ in range(PAGE_SIZE + 3):
        clock.advance(seconds=1)
        ids.append(add_turn(services))
    assert found(viewer) + found(viewer, 2) == ids[::-1]
    assert found(viewer, 9) == found(viewer, 2)


def test_no_cell_of_an_export_is_a_formula(services, viewer):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \n=1", "＝1"]
    for text in [*texts, 'naïve, "quoted"\nline']:
        add_turn(services, question=text, name=text, feedback=-1)
    sheet = export.turns_as(viewer, Filters(), "csv").decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet, newline="")))
    wanted = {*(f"'{text}" for text in texts), 'naïve, "quoted"\nline'}
    assert {row["question"] for row in rows} == {row["name"] for row in rows} == wanted
    assert {row["feedback"] for row in rows} == {"-1"}


def test_sums_and_percentiles_match_the_turns(services, viewer):
    dice, period = random.Random(1), Period.last(7, services.clock.now())
    said = [
        {
            "created_at": period.start + timedelta(days=dice.uniform(-1, 7)),
            "identity": f"slack:{dice.randrange(40)}",
            "model": dice.choice("ab"),
            "latency_ms": dice.lognormvariate(7, 1.5),
            "prompt_tokens": dice.randrange(999),
            "feedback": dice.choice([None, 1, -1]),
            "score": dice.choice([None, dice.random()]),
        }
        for _ in range(200)
    ]
    for turn in said:
        add_turn(services, **turn)
    result = viewer.db.run(activity.activity, viewer, period, Filters(), "model")
    said = [turn for turn in said if turn["created_at"] >= period.start]
    third_day = [turn for turn in said if (turn["created_at"] - period.start).days == 2]
    of_a = [turn for turn in said if turn["model"] == "a"]
    for figures, some in (
        (result.total, said),
        (result.buckets[2], third_day),
        (result.groups["a"], of_a),
    ):
        assert figures.turns == len(some)
        assert figures.tokens == sum(turn["prompt_tokens"] for turn in some)
        assert figures.disliked == sum(turn["feedback"] == -1 for turn in some)
        assert figures.score == pytest.approx(fmean(t["score"] for t in some if t["score"]))
        times = sorted(turn["latency_ms"] for turn in some)
        for share in (0.5, 0.95):
            exact = times[math.ceil(share * len(times)) - 1]
            assert figures.latency_ms(share) == pytest.approx(exact, rel=0.05)
    assert result.total.people == len({turn["identity"] for turn in said})
    assert result.buckets[2].people == len({turn["identity"] for turn in third_day})


def test_days_follow_the_zone_across_a_change_of_clocks(services, viewer):
    period = Period.last(3, datetime(2027, 3, 29, 12, tzinfo=ZoneInfo("Europe/Madrid")))
    for day, hour in ((27, 22), (27, 23), (28, 21), (28, 22)):
        add_turn(services, created_at=datetime(2027, 3, day, hour, tzinfo=UTC))
    result = viewer.db.run(activity.activity, viewer, period, Filters(), "platform")
    assert [result.buckets[number].turns for number in range(3)] == [1, 2, 1]


def test_each_axis_has_its_distribution_and_trend(services, viewer):
    for value in (0, 0.2, 0.79, 0.8, 1):
        axes = {f"score_{axis}": 1 for axis in AXES} | {"score_grounding": value}
        add_turn(services, score=0.5, **axes)
    add_turn(services)
    axes = viewer.db.run(quality.axes, viewer, Period.last(1, services.clock.now()), Filters())
    assert axes["grounding"].bands == [1, 1, 0, 1, 2]
    assert axes["grounding"].mean == pytest.approx(0.558)
    assert set(axes["faithfulness"].trend.values()) == {1}


def test_agreement_counts_turns_that_both_judged(services, viewer):
    judged = (
        [(0.9, 1)] * 4 + [(0.9, -1)] + [(0.3, 1)] * 2 + [(0.3, -1)] * 3 + [(None, 1), (1, None)]
    )
    for score, feedback in judged:
        add_turn(services, score=score, feedback=feedback)
    agreement = viewer.db.run(quality.agreement, viewer, Filters())
    assert (agreement.share, agreement.kappa) == pytest.approx((0.7, 0.4))
    assert quality.Agreement(Counter({(True, True): 5})).kappa is None


def test_the_review_queue_has_the_worst_first(services, viewer):
    add_turn(services, score=0.9)
    add_turn(services, grounded=False, grounding=0)  # from the model's own knowledge
    low, lower = add_turn(services, score=0.6), add_turn(services, score=0.2)
    unsupported = add_turn(services, grounded=False, grounding=0.4, unsupported=True)
    disliked = add_turn(services, score=0.95, feedback=-1)

    def queue():
        return [row.turn.id for row in viewer.db.run(quality.review_queue, viewer, Filters()).rows]

    assert queue() == [disliked, lower, unsupported, low]
    review.mark_reviewed(viewer, lower)
    assert queue() == [disliked, unsupported, low]


def test_a_silent_process_counts_as_stopped(services, clock):
    part = PartHealth(part="database", ok=True, since=clock.now(), seen_at=clock.now())
    services.db.run(health.save, [part], clock.now())
    assert services.db.run(status.running_parts, clock.now())
    assert not services.db.run(status.running_parts, clock.now() + timedelta(minutes=1))


def test_a_job_is_judged_by_its_last_run(services, clock):
    for kind, error in (("prune", "Broke."), ("prune", None), ("index", None), ("index", "Broke.")):
        work_id = services.db.run(work.add, kind, {}, clock.now())
        services.db.run(work.finish, work_id, clock.now(), error=error)
    services.db.run(work.add, "prune", {}, clock.now())
    states = [(job.kind, job.waiting, job.problem) for job in services.db.run(status.jobs)]
    assert states == [("index", 0, "Broke."), ("prune", 1, None)]


async def test_budgets_show_what_the_provider_told_the_running_process(chat, model, clock):
    model.tokens_per_minute, model.requests_per_day = 8000, 1000  # Groq's free tier
    await chat.say("ana", "hi")
    await chat.job(status.QUOTA_JOB)
    spent = chat.last_turn.prompt_tokens + chat.last_turn.completion_tokens
    allowances = chat.services.db.run(status.allowances, chat.services.settings, clock.now())
    assert [(one.name, one.spent, one.limit) for one in allowances] == [
        ("All of Corvid", spent, None),
        (chat.last_turn.model, spent, 200_000),
        ("ana", spent, 2_000_000),
    ]
