import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.agent.critic.grounding import MAX_ANSWER_CHARACTERS, check

WEATHER = "Oslo, Norway: -3.4°C, light snow, wind 12 km/h. 2027-03-05: high 2°C, low -6°C"
LEAVE = "Employees get 25 days of paid leave a year. Requests go to Maria Lindqvist in HR."
BRIDGE = (
    "The Halden Bridge opened on 14 May 1962 after six years of work. It was designed by Ingrid "
    "Solberg and cost 48 million kroner. The bridge carries four lanes of traffic and a cycle path "
    "across the fjord. Storms closed it twice in 2011. The city council repainted the towers in "
    "2019, and replaced the cables the following summer. Tolls ended when the loan was repaid."
)
LONG = (
    "The Halden Bridge, designed by Ingrid Solberg, opened on May 14, 1962 and cost 48 million "
    "kroner. It carries four lanes of traffic and a cycle path across the fjord. The city council "
    "repainted its towers in 2019 and later replaced the cables. Tolls ended once the loan was "
    "repaid."
)

# question, evidence, an answer that it supports, an answer that it does not
PAIRS = [
    ("What is 15% of 2850?", "427.5", "15% of 2850 is 427.50.", "15% of 2850 is 472.50."),
    ("1234*5678", "7006652", "That comes to **7,006,652**.", "That comes to **7,006,562**."),
    ("100/3", "33.3333333333", "About 33.33.", "About 33.43."),
    ("2/3", "0.666666666667", "It's 0.67.", "It's 0.76."),
    ("Split 90 by 4", "22.5", "Each person pays $22.50.", "Each person pays $25."),
    ("Quanto é 2850*0,15?", "427.5", "427,50", "428,50"),
    ("Population?", "Population: 3,485,151", "About 3.5 million.", "About 4.5 million."),
    ("How many?", "It has 1,987 members.", "Nearly 2,000 members.", "Nearly 3,000 members."),
    ("Revenue?", "Revenue was $2.4bn.", "Revenue was 2.4 billion dollars.", "It was $2.4 million."),
    ("10 miles in km", "10 mi = 16.0934 km", "10 miles is 16.1 kilometres.", "10 miles is 18 km."),
    ("Weather in Oslo?", WEATHER, "It's -3°C in Oslo with light snow.", "It's 3°C in Oslo."),
    ("Weather in Oslo?", WEATHER, "Minus 3.4 degrees Celsius.", "It is sunny and humid in Oslo."),
    ("Weather?", WEATHER, "Light snow in Oslo. Wear a warm coat!", "Light snow in Bergen."),
    ("Forecast?", WEATHER, "On Friday, March 5 the high is 2°C.", "On Monday the high is 2°C."),
    ("When?", "Due 2027-03-05T15:30", "Mar 5th at 3:30 PM.", "March 5th at 3:30 AM."),
    ("When?", "Due 2027-03-05 09:00", "It is due at 9 on 5 March.", "It is due on May 3."),
    ("Which version?", "version = 1.12.3", "It is version 1.12.3.", "It is version 1.12.4."),
    ("Where do I live?", "I have moved to Ghent.", "You live in Ghent.", "You live in Porto."),
    ("My hobby?", "Remember that I keep bees.", "You told me you keep bees!", "You keep goats."),
    ("My pets?", "I have 2 cats", "You have two cats.", "You have three cats."),
    ("", "Alice leads the payments team.", "Alice leads payments.", "Bob leads the payments team."),
    ("", "The office door is green.", "The office door is green.", "The office door is purple."),
    (
        "Dogs?",
        "Dogs are not allowed inside.",
        "No, dogs aren't allowed.",
        "Dogs are allowed inside.",
    ),
    ("Leave?", LEAVE, "You get 25 days of paid leave a year [1].", "You get 30 days a year [1]."),
    ("Who approves?", LEAVE, "Ask Maria Lindqvist [1, 2].", "Ask Maria Lindgren [1]."),
    ("Leave?", LEAVE, "1. You get 25 days.\n2. Ask HR.", "25 days. There is also a rooftop sauna."),
    ("Sick pay?", LEAVE, "I couldn't find that in the handbook.", "I'm not sure, but it's 80%."),
    ("Leave?", LEAVE, "25 days. Let me know if you want more!", "Unlimited, with free flights."),
    ("Wer?", "Die Leiterin ist Jörg Müller.", "Die Leiterin ist Jorg Muller.", "Es ist die Anna."),
    ("休暇は?", "有給休暇は年に25日です。", "有給休暇は25日です。", "有給休暇は30日です。"),
    ("How many?", "It has 1,234 members.", "1234 members.", "1,243 members."),
    ("15% of 2850", "427.5", "0.15 × 2,850 = 427.5", "0.25 × 2,850 = 427.5"),
    ("Who?", "The CEO is Anna Berg.", "Anna is the CEO.", "Maria is the CEO."),
    ("Allergies?", "I can't eat peanuts", "You can't eat peanuts.", "Shellfish."),
    ("Is it 30 days?", LEAVE, "No, not 30 days but 25.", "Yes, you get 30 days."),
    ("When did it open?", BRIDGE, "The bridge opened in 1962.", "The bridge opened in 2011."),
    ("Tell me about the bridge", BRIDGE, LONG, LONG.replace("1962", "1926")),
    ("Tell me about the bridge", BRIDGE, LONG, LONG.replace("Solberg", "Nygaard")),
    ("Summarise this", BRIDGE, LONG, LONG.replace("May", "June")),
]


@pytest.mark.parametrize(("question", "evidence", "right", "wrong"), PAIRS)
def test_tells_a_supported_answer_from_a_changed_one(question, evidence, right, wrong):
    good, bad = check(question, right, [evidence]), check(question, wrong, [evidence])
    assert (good.grounded, good.unsupported) == (True, [])
    assert bad.grounded is False
    assert bad.grounding < 0.5 <= good.grounding


def test_marks_only_the_invented_sentence():
    invented = "Divers often photograph dolphins, seals and shipwrecks beneath its granite piers."
    assert check("The bridge?", f"{LONG} {invented}", [BRIDGE]).unsupported == [invented]


@pytest.mark.parametrize(
    ("answer", "evidence"),
    [
        ("Paris is the capital.", []),
        ("Paris is the capital.", ["", " \n"]),
        ("", [LEAVE]),
        ("word " * MAX_ANSWER_CHARACTERS, [LEAVE]),
        ("Tienes 25 días de vacaciones pagadas al año.", [LEAVE]),
        ("Du hast 25 Tage bezahlten Urlaub im Jahr.", [LEAVE]),
        ("Il neige à Oslo, et il fait froid.", [WEATHER]),
        ("Sinulla on 25 päivää palkallista lomaa, kysy lisää.", [LEAVE]),
        ("有給休暇は年に25日です。", [LEAVE]),
        ("У вас 25 дней отпуска в год.", [LEAVE]),
        ("You get 25 days of paid leave.", ["Los empleados tienen 25 días de vacaciones al año."]),
        ("Vous avez 25 jours de congé par an.", ["Los empleados tienen 25 días de descanso."]),
        ("Tienes 25 días de vacaciones pagadas al año.", [LEAVE, "Vivo en la ciudad de Lima."]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_is_unchecked_without_evidence_or_across_languages(answer, evidence):
    result = check("?", answer, evidence)
    assert (result.grounded, result.grounding, result.unsupported) == (None, None, [])


AWKWARD = st.lists(
    st.sampled_from([*"0123456789.,:-e% \n[]*", "am", "May", "2027-13-45", "The ", "٣", "²", "İ"])
).map("".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(AWKWARD | st.text(), AWKWARD | st.text())
def test_any_text_gets_a_consistent_verdict(answer, evidence):
    result = check("", answer, [evidence])
    assert all(sentence in answer for sentence in result.unsupported)
    if result.grounded is not None:
        assert 0 <= result.grounding <= 1
        assert result.grounded == (result.grounding >= 0.5) == (not result.unsupported)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**11), st.integers(1, 500))
def test_an_amount_matches_itself_in_any_format_and_no_other(cents, change):
    evidence = [str(cents / 100)]
    assert check("Total?", f"The total is ${cents / 100:,.2f}.", evidence).grounded
    assert not check("Total?", f"The total is ${(cents + change) / 100:,.2f}.", evidence).grounded
