import pytest

from core.agent.critic.grounding import check
from core.evals.warnings import Answered, evaluate_warnings
from core.text.jsonl import read_jsonl

LEAVE = ["Staff in Germany get 30 days of leave.", "Staff in Ireland get 25 days of leave."]
PRICES = ["The Pro plan costs $15 a seat each month. Dana Okafor approves new plans."]
TRIP = ["The hotel is 140 euros, the train 62 euros and the taxi 19 euros."]
ROWS = [("web", "open", 3), ("web", "closed", 8), ("data", "open", 20), ("web", "open", 11)] * 7
CSV = ["team,state,hours\n" + "\n".join(",".join(map(str, row)) for row in ROWS)]
TABLE = ["\n".join(f"| {line.replace(',', ' | ')} |" for line in CSV[0].splitlines())]
LONG = (
    "Expenses are claimed in the finance portal, with a photo of each receipt, within 45 days. "
    "A manager reviews the claim, and payroll adds approved amounts to the next salary payment. "
    "Travel by train is preferred, and flights need a booking through the agency Skyline Travel. "
    "Hotels, meals, taxis, parking and conference tickets are covered; fines and alcohol are not. "
    "Contractors send an invoice to accounting, quoting their purchase order and project code."
)


@pytest.mark.parametrize(
    ("question", "answer", "evidence"),
    [
        ("Germany or Ireland?", "5 more days: 30 against 25 [1][2]", LEAVE),
        ("Germany or Ireland?", "Germany gives 20% more leave.", LEAVE),
        ("And for one of each?", "Together that is 55 days.", LEAVE),
        ("How much are 12 seats?", "$180 a month, or $2,160 a year [1].", PRICES),
        ("12 seats, per year?", "$2,160 [1].", PRICES),
        ("12 seats for 5 months?", "That comes to $900.", PRICES),
        ("10 seats for a quarter?", "$450 for the quarter (10 × $15 × 3).", PRICES),
        ("4 people in each?", "(30 + 25) days x 4 = 220 days.", LEAVE),
        ("Half a year in Germany?", "Half of 30 is 15 days.", LEAVE),
        ("Germany or Ireland?", "Germany is 5 days (20%) above Ireland's 25.", LEAVE),
        ("How many are open?", "21 tickets are open.", CSV),
        ("Open tickets per team?", "- web: 14\n- data: 7", TABLE),
        ("Hours of the web team?", "They logged 154 hours on 21 tickets.", CSV),
        ("Fix the build", "I could not finish.", PRICES),
        ("Fix the build", "I stopped halfway, so the migration script is unfinished.", PRICES),
        ("Leave in Ireland?", "25 days [2]. Shall I look up Spain too?", LEAVE),
        ("Leave in Ireland?", "25 days [2]. You may want to check with Payroll.", LEAVE),
        ("Which countries?", "There are two policies: Germany and Ireland.", LEAVE),
        ("Which countries?", "The 2 countries are:\n- Germany\n- Ireland", LEAVE),
        ("Trip cost?", "140, 62 and 19 euros, or 221 euros in total.", TRIP),
        ("Timeout?", "Requests time out after 5 minutes.", ["requests:\n  timeout: 5m"]),
        ("How did sales do?", "Sales fell by 4.2%.", ["| sales change % |\n| -4.2 |"]),
        ("2850 * 0.15", "The waiter's gratuity on your dinner is 427.5.", ["427.5"]),
        ("Who approves?", "Ask Dana, who signs off on those.", PRICES),
        ("Price, as code?", "It is $15 a seat.\n```python\nprice = 1500  # in Cents\n```", PRICES),
        ("Wie viel Urlaub?", "In Deutschland gibt es 30 Tage, und das ist nicht wenig.", LEAVE),
    ],
)
def test_a_right_answer_gets_no_warning(question, answer, evidence):
    assert not check(question, answer, evidence).warn


@pytest.mark.parametrize(
    ("question", "answer", "evidence"),
    [
        ("Germany or Ireland?", "7 more days: 30 against 25 [1][2]", LEAVE),
        ("Leave in Germany?", "Staff in Germany get 55 days of leave.", LEAVE),
        ("How much are 12 seats?", "$190 a month [1].", PRICES),
        ("12 seats, per year?", "$2,610: 12 x 15 x 12 [1].", PRICES),
        ("4 people in each?", "(30 + 28) × 4 = 232 days.", LEAVE),
        ("Leave in Ireland?", "Staff in Ireland each get 20 days of leave.", LEAVE),
        ("Price per year?", "The Pro plan costs $12 a seat each month.", PRICES),
        ("How many are open?", "19 tickets are open.", CSV),
        ("Who approves?", "Priya Raman approves new plans.", PRICES),
        ("Who approves?", "**Priya** is the approver of new plans.", PRICES),
        ("Expenses?", "Payroll does not cover claims older than 60 days.", [LONG]),
        ("Leave in Germany?", "Preheat the oven, knead the dough and bake until golden.", LEAVE),
        ("Expenses?", LONG.replace("45", "60"), [LONG]),
        ("Expenses?", LONG.replace("within 45", "inside 180"), [LONG]),
        ("Expenses?", LONG.replace("Skyline", "Horizon"), [LONG]),
        ("Expenses?", f"{LONG} There is a fee of $900.", [LONG]),
        ("Wie viel Urlaub?", "In Deutschland gibt es 33 Tage, und das ist nicht wenig.", LEAVE),
    ],
)
def test_a_wrong_figure_or_name_or_a_foreign_answer_gets_one(question, answer, evidence):
    assert check(question, answer, evidence).warn


def test_what_was_said_earlier_is_no_alarm():
    case = ("And the price?", "For Project Heron it is $15 a seat.", PRICES)
    assert [check(*case, earlier).warn for earlier in ("", "I run Project Heron.")] == [True, False]


def test_warnings_hold_their_rates_on_public_data(shared_data):
    report = evaluate_warnings(read_jsonl(shared_data / "conversations.jsonl", Answered))
    assert report.right <= 0.05
    assert min(report.another_questions, report.changed_figure) > 0.85
