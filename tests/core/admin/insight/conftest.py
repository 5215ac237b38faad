import pytest

from core.admin.insight.viewer import Viewer
from tests.learning import LearningChat


@pytest.fixture
def chat(assistant, model):
    return LearningChat(assistant, model)


@pytest.fixture
def viewer(services):
    return Viewer(services)
