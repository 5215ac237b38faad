from core.files import Passage
from core.text.index_terms import KEY_TABLE, adjacent_pairs, page_terms, with_periods
from core.text.words import terms

TABLE = "| Item | 2024 |\n| Cash | 5 |\n| Debt | 7 |\n| Stock | 2 |"


def test_years_and_quarters_are_found_within_a_word():
    assert with_periods(["fy22", "2023q2", "120245"]) == [
        *("fy22", "2022", "2023q2", "2023", "q2", "120245")
    ]


def test_a_title_is_found_in_another_order_and_prose_is_no_title():
    pages = [
        Passage("Statement of Cash Flows\nWe paid interest.", 1),
        Passage("More Cash Flows", 1),
    ]
    first, second = page_terms(pages)
    assert set(adjacent_pairs(terms("cash flow statement"))) <= set(first)
    assert not set(adjacent_pairs(terms("paid interest"))) & set(first)
    assert second == []


def test_only_a_table_that_the_text_keeps_naming_is_a_key_table():
    pages = [f"Balance Sheet\n{TABLE}", f"Lease Terms\n{TABLE}", "Risk Factors\nThere are some."]
    pages += ["See the balance sheet and the risk factors."] * 8
    found = page_terms([Passage(f"Acme Corp\n{text}", n) for n, text in enumerate(pages, 1)])
    assert [row for row, own in enumerate(found) if KEY_TABLE in own] == [0]
