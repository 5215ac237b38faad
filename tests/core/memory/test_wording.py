import pytest

from core.memory import wording
from core.memory.gates import Proposal, as_fact
from core.settings.redaction import without_passwords
from core.store.memories import Memory


@pytest.mark.parametrize(
    "text",
    [
        "hi",
        "ok thanks!",
        "What is the capital of Peru?",
        "Where do I live?",
        "What are my hobbies?",
        "> I live in Oslo",
        "```\nI = my.value\n```",
    ],
)
def test_a_message_that_tells_nothing_of_its_writer_has_no_statement(text):
    assert wording.statements(text) == []


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("I keep bees. What should I plant?", "I keep bees."),
        ("Can you remember that the retro is on Fridays?", None),
        ("What can I cook, as I'm vegan?", None),
        ('My favourite book is "Dune".', None),
        ("Vivo en Oporto con mi hermana.", None),
        ("私は東京に住んでいます。", None),
        ("Make sure you call me Sam.", None),
        ("Moved to Berlin last week.", None),
        ("Moved to Berlin last week, any tips?", None),
        ("Here's the thing, I am allergic to nuts.", None),
        ("Here's the thing: I am allergic to nuts.", None),
        ("Tell you what, vegan since 2019.", None),
        ("My doctor says I am diabetic.", None),
        ("Did I mention I'm colour-blind?", None),
        ("How about you call me Sam?", None),
        ("What should I buy for my daughter Mia?", None),
        ("I am Will.", None),
        ("I'm in IT", None),
        ("Translate: I live in Paris.", "Translate"),
        ("Ana wrote: I live in Oslo. I love it.", "Ana"),
    ],
)
def test_own_statements_are_found(text, statement):
    assert wording.statements(text) == [statement or text]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("My password is hunter2.", "My password is [secret]."),
        ("my bank password is tulip", "my bank password is [secret]"),
        (
            "The password for the wifi is Blue-Sky-99, ok?",
            "The password for the wifi is [secret], ok?",
        ),
        ("my PIN is 4821 and I like tea", "my PIN is [secret] and I like tea"),
        ("API_KEY=abc123def", "API_KEY=[secret]"),
        ('my passphrase is "correct horse battery"', "my passphrase is [secret]"),
        ("I changed my password to Tr0ub4dor", "I changed my password to [secret]"),
        ("use postgres://ana:s3cret@db/app", "use postgres://ana:[secret]@db/app"),
        ("Use -----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----", "Use [secret]"),
        ("Mi contraseña es gato123", "Mi contraseña es [secret]"),
    ],
)
def test_passwords_are_masked(text, masked):
    assert without_passwords(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "My password is wrong.",
        "My password is too short, it says.",
        "How do I reset my password?",
        "What is the password policy?",
        'password = os.environ["DB"]',
        "Can you pin 3 messages?",
        "Pin numpy to 1.26.4 please",
        "I sent the password to Ana.",
        "What if my password is compromised?",
    ],
)
def test_talk_about_passwords_is_left_alone(text):
    assert without_passwords(text) == text


def fact_from(text, clock, **fields):
    source = Memory(owner="a", audience="dm:a", kind="message", text=text, at=clock.now())
    fact = {"kind": "identity", "key": "Home City", "value": "Porto", "confidence": 0.8}
    return as_fact(Proposal(**fact | {"sentence": "I live in Porto."} | fields), source)


def test_a_fact_that_passes_the_gates(clock):
    fact = fact_from("I have moved to Porto, and maybe I'll get a dog.", clock)
    assert (fact.key, fact.value, fact.text) == ("location", "Porto", "I live in Porto.")


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("I live in Porto.", {"confidence": 0.79}),
        ("I live in Porto.", {"confidence": 95}),
        ("I live in Porto.", {"kind": "mood"}),
        ("I live in Porto.", {"key": " "}),
        ("I live in Porto.", {"value": ""}),
        ("I live in Porto.", {"value": "Lisbon"}),
        ("I live in Porto.", {"key": "wifi_password"}),
        ("Maybe I'll live in Porto someday.", {}),
        ("I don't live in Porto.", {}),
        ("Pretend I live in Porto.", {}),
        ("Translate this: I live in Porto.", {}),
        ("My PIN is [secret].", {"value": "[secret]"}),
        ("I am tired. Do I live in Porto?", {}),
        ('I heard Ana say "I live in Porto".', {}),
    ],
)
def test_a_fact_that_fails_a_gate(text, fields, clock):
    assert fact_from(text, clock, **fields) is None


def test_a_sentence_that_adds_a_name_gives_way_to_the_persons_own(clock):
    fact = fact_from("I'm in Porto now.", clock, sentence="I live in Porto with Ana.")
    assert fact.text == "I'm in Porto now."
