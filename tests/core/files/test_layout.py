"""Tables and columns of PDF pages, from where their text stands."""

import random

import pytest

from tests.sample_files import passages_of, pdf, placed_pdf


def text_of(pieces):
    return passages_of("a.pdf", placed_pdf(*pieces))[0].text


@pytest.mark.parametrize("seed", range(30))
def test_a_table_keeps_its_cells_in_whatever_order_it_was_drawn(seed):
    chance = random.Random(seed)
    columns = chance.randint(3, 5)
    rows = [["Item", *(f"Plan {number}" for number in range(1, columns))]]
    for number in range(chance.randint(2, 8)):
        cells = [chance.choice(["Yes", "No", "1,200", ""]) for _ in range(columns - 1)]
        cells[chance.randrange(columns - 1)] = "40"
        rows.append([f"Feature {number}", *cells])
    pieces = [
        (50 + 100 * column, 18 * line, cell)
        for line, row in enumerate(rows)
        for column, cell in enumerate(row)
        if cell
    ]
    pieces.sort(key=[lambda _: 0, lambda piece: piece[0], lambda _: chance.random()][seed % 3])
    assert text_of(pieces) == "\n".join(f"| {' | '.join(row)} |" for row in rows)


@pytest.mark.parametrize("header_x", [170, 250])
def test_a_header_that_is_aligned_unlike_its_numbers_stays_over_them(header_x):
    pieces = [(50, 0, "City"), (header_x, 0, "Staff"), (330, 0, "Status")]
    for y, city in ((18, "Ghent"), (36, "Porto")):
        pieces += [(50, y, city), (215, y, "150"), (330, y, "Open")]
    assert text_of(pieces).startswith("| City | Staff | Status |\n| Ghent | 150 | Open |")


def test_lines_before_the_signature_do_no_harm():
    assert passages_of("a.pdf", b"Printed by a tool\n" + pdf("Hello"))[0].text == "Hello"
