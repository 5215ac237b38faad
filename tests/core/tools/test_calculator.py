import random
from contextlib import suppress
from fractions import Fraction

import pytest

from core.plugin.tool_context import ToolError
from core.tools.calculator.arithmetic import format_number
from core.tools.calculator.parser import evaluate

ANSWERS = {
    "0.1+0.2": "0.3",
    "1/3": "0.333333333333333",
    "floor(1/49*49)": "1",
    "2^10": "1024",
    "2^3^2": "512",
    "-2^2": "-4",
    "2**100": str(2**100),
    "3 × 4 ÷ 2 − 1": "5",
    "3x4": "12",
    "0 x 5": "0",
    "2(3+4)": "14",
    "2² + √16 + 1½": "9.5",
    "007 + 0x1F": "38",
    "$1,234.50 * 2 =": "2469",
    "1,00,000 / 4": "25000",
    "1 000 000/4": "250000",
    "1.234,56*2": "2469.12",
    "3,5+1": "4.5",
    "max(100,200,300)": "300",
    "max(1,200, 950)": "1200",
    "sqrt(1,000,000)": "1000",
    "round(1,234.567, 2)": "1234.57",
    "round(2.675,2)": "2.68",
    "mean([1,2,3])": "2",
    "15% of 68": "10.2",
    "200 + 10% - 50%": "110",
    "15% off $35": "29.75",
    "25% * 200": "50",
    "1000 * (1 + 5%)^2": "1102.5",
    "20 as a percent of 80": "25",
    "10 % 3": "1",
    "5!": "120",
    "subtract 15% from 80 dollars": "68",
    "comb(52, 5)": "2598960",
    "sin(30°) + cos(60 degrees)": "1",
    "math.sin(pi)": "0",
    "log(1000) + log(8, 2) + ln(e)": "7",
    "floor(log(125, 5)) + floor(ln(e^3))": "6",
    "sqrt(2)^2 - 2": "0",
    "average of 100 200 300": "200",
    "two thousand five hundred million": "2500000000",
    "two million three thousand": "2003000",
    "(-8)^(1/3)": "-2",
    "2.5 million * 3": "7500000",
    "what is two hundred and five times thirty?": "6150",
    "the average of 54, 23, and 442": "173",
    "2 to the power of 8": "256",
    r"\frac{1}{2} \times 4": "2",
    "1000*(1+0.05/365)^(365*30)": "4481.22868852452",
}
REFUSALS = {
    "9**9**9": "too large",
    "9^9^9^9": "too large",
    "pow(10, 10^10)": "too large",
    "0.1^-(10^9)": "too large",
    "10^3000 * 10^3000": "too large",
    "1e999999999": "too large",
    "factorial(10^9)": "too large",
    "comb(10^9, 10^8)": "too large",
    "prod(" + "9^3000," * 200 + "1)": "too large",
    "exp(1000)": "too large",
    "1+" * 2000 + "1": "too long",
    "(" * 900 + "1" + ")" * 900: "nested",
    "1/0": "zero",
    "tan(90°)": "undefined",
    "log(1, 1)": "undefined",
    "sqrt(-1)": "not a real number",
    "": "empty",
    "2 +": "missing",
    "(2": "not closed",
    "2 3": "Unexpected '3'",
    "sqrt(1, 2)": "does not take",
    "__import__('os')": "Unexpected",
    "().__class__": "Unexpected",
}


@pytest.mark.parametrize(("expression", "answer"), ANSWERS.items())
def test_sums_as_people_type_them(expression, answer):
    assert format_number(evaluate(expression)) == answer


@pytest.mark.parametrize(("expression", "cause"), REFUSALS.items(), ids=lambda text: text[:24])
def test_a_refusal_names_its_cause(expression, cause):
    with pytest.raises(ToolError, match=cause):
        evaluate(expression)


def test_money_sums_are_exact():
    chance = random.Random(1)
    for _ in range(200):
        a, b, c = (chance.randrange(1, 10**9) for _ in range(3))
        found = evaluate(f"{a / 100:,.2f} - {b / 100:,.2f} * {c:,}")
        assert Fraction(format_number(found)) == Fraction(a - b * c, 100)


def test_any_jumble_gives_a_number_or_a_refusal():
    chance = random.Random(2)
    pieces = (
        "9 99999 0 .5 1e308 ^ ^ * / - + ! % ( ) , sqrt( round( comb( perm( root( log( lcm( pi °"
    )
    answers = []
    for _ in range(3000):
        jumble = " ".join(chance.choices(pieces.split(), k=chance.randint(1, 6)))
        with suppress(ToolError):
            answers.append(format_number(evaluate(jumble + ")" * jumble.count("("))))
    assert len(answers) > 100
    assert all(len(answer) < 4000 and answer[-1].isdigit() for answer in answers)
