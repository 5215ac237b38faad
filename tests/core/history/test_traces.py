"""What the dashboard shows of turns that drew on the team's chat."""

from core.admin.insight import traces
from core.admin.insight.viewer import Viewer
from core.store.turns import TurnRecord
from tests.stored import rows


def shown(team):
    viewer, db = Viewer(team.services), team.services.db
    return [db.run(traces.trace, viewer, turn.id) for turn in rows(team.services, TurnRecord)]


async def test_the_steps_show_while_the_channel_is_open_and_no_longer(team, slack, model):
    slack.say("UADA", "CENG", "The release codename is Zebracorn.")
    await team.start()
    await team.index("CENG")
    await team.command("UADA", None, "note The release codename changes each spring.")
    root = slack.say("UADA", "CGENERAL", "Good morning.")
    model.queue("It is Zebracorn.")
    prompt = await team.ask("UBEN", "CGENERAL", "What is the release codename?", thread=root)
    assert "Zebracorn" in prompt and "each spring" in prompt
    assert "Zebracorn" in await team.ask("UADA", "CGENERAL", "Write a haiku.", thread=root)
    assert [trace.steps_hidden for trace in shown(team)] == [False, False]

    await team.do(lambda: slack.make_private("CENG"))
    assert "Zebracorn" not in str(shown(team))
