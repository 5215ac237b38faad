import pytest

from tests.learning import LearningChat


@pytest.fixture
def chat(assistant, model):
    return LearningChat(assistant, model)


@pytest.fixture
def discord(chat):
    return LearningChat(chat.assistant, chat.model, "discord", chat.taught)
