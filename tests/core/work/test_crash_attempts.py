from datetime import timedelta

import pytest

from core.store import work
from core.work.crash_attempts import SAME_CAUSE_WITHIN, excuse_bystanders


@pytest.mark.parametrize(
    ("earlier_crash", "has_company", "crashes"),
    [
        (None, False, 3),
        (None, True, 3),
        (SAME_CAUSE_WITHIN, True, 3),
        (timedelta(minutes=1), False, 3),
        (timedelta(minutes=1), True, 6),
    ],
)
def test_only_signs_of_another_cause_earn_more_than_three_crashes(
    services, earlier_crash, has_company, crashes
):
    db, now = services.db, services.clock.now()
    if earlier_crash:
        db.run(excuse_bystanders, "dead", now - earlier_crash)
    suspect = db.run(work.add, "turn", {}, now)
    for _ in range(crashes):
        assert db.run(work.get, suspect).attempts < 3
        company = [db.run(work.add, "turn", {}, now)] if has_company else []
        db.run(work.claim, [suspect, *company], "dead", now)
        db.run(excuse_bystanders, "dead", now)
        db.run(work.release, "dead", crashed=True)
    assert db.run(work.get, suspect).attempts == 3
