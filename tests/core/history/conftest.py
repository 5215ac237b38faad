import pytest

from tests.team import Team


@pytest.fixture
async def team(make_services, model, slack):
    """On Slack, and not yet started."""
    yield (made := Team(make_services, model, slack=slack))
    await made.stop()


@pytest.fixture
async def guild(make_services, model, discord):
    """On Discord, and not yet started."""
    yield (made := Team(make_services, model, discord=discord))
    await made.stop()
