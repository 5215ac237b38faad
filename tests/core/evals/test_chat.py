import pytest

from core.base.errors import CorvidError
from core.evals.chat import evaluate_chat, read_chat_log

SAID = [
    (1, "Ada", "How do I shrink the compiled bundle?"),
    (2, "Cy", "Is the office open on Monday?"),
    (1, "Ben", "&lt;@Ada&gt; minify the bundle after compiling"),
    (2, "Cy", "Never mind."),
]


async def test_only_a_question_that_another_person_answered_is_taken_out_and_asked(
    services, tmp_path
):
    lines = (
        f'<message conversation_id="{thread}"><ts>2019-01-01T10:0{n}:00</ts>'
        f"<user>{user}</user><text>{text}</text></message>"
        for n, (thread, user, text) in enumerate(SAID)
    )
    (tmp_path / "log.xml").write_text(f"<slack>{''.join(lines)}</slack>")
    chat = read_chat_log(tmp_path / "log.xml")
    assert chat.messages[0].text == "@Ada minify the bundle after compiling"
    report = await evaluate_chat(services.settings, chat)
    assert (report.questions, report.messages, report.top_1) == (1, 3, 1)


@pytest.mark.parametrize("content", ["", "{}", "<slack/>", "<slack><message/></slack>"])
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "other.xml").write_text(content)
    with pytest.raises(CorvidError, match=r"other\.xml"):
        read_chat_log(tmp_path / "other.xml")
