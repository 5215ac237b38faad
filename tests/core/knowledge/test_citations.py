import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.knowledge.citations import cite, label
from core.text.escaping import as_literal
from core.types.events import Evidence

REFUNDS = Evidence(
    kind="document",
    text="Customers may ask for a full refund within 30 days of delivery.",
    source="handbook.pdf",
    page=3,
)
LEAVE = Evidence(
    kind="document", text="Staff get 25 days of leave.", source="hr.md", title="Staff › Leave"
)
WEB = Evidence(kind="web", text="Ghent lies on the Scheldt.", source="https://example.org/ghent")
MEMORY = Evidence(kind="memory", text="I keep bees.")
EVIDENCE = [MEMORY, REFUNDS, LEAVE, WEB]


def test_sources_are_listed_in_the_order_that_they_are_cited():
    assert cite("On a river [3]. Leave is long [2], refunds quick [1].", EVIDENCE).text == (
        "On a river [1]. Leave is long [2], refunds quick [3].\n\nSources:\n"
        "[1] https://example.org/ghent\n[2] hr.md, “Leave”\n[3] handbook.pdf, page 3"
    )


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Yes [2].", "Yes [1]."),
        ("Yes.[2]", "Yes.[1]"),
        ("It is 25 days[2].", "It is 25 days [1]."),
        ("It is 25 days[2] and no more.", "It is 25 days [1] and no more."),
        ("That is what it is [2].", "That is what it is [1]."),
        ("Yes [2, 3].", "Yes [1][2]."),
        ("Yes [2][3].", "Yes [1][2]."),
        ("Yes [1-3].", "Yes [1][2][3]."),
        ("Yes【2†L3-L9】.", "Yes [1]."),
        ("Yes 【2†source】【3】.", "Yes [1][2]."),
        ("Yes [2†L3].", "Yes [1]."),
        ("Yes [^2].", "Yes [1]."),
        ("Yes [[2]].", "Yes [1]."),
        ("Yes [Source 2].", "Yes [1]."),
        ("Yes [2](https://made.up/page).", "Yes [1]."),
        ("はい［2］。", "はい[1]。"),
        ("As [2] says, yes.", "As [1] says, yes."),
        ("- Point\n\n    - Nested [2]", "- Point\n\n    - Nested [1]"),
        ("1. Point\n\n    More of it [2].", "1. Point\n\n    More of it [1]."),
    ],
)
def test_every_way_that_models_cite_is_understood(written, shown):
    assert cite(written, EVIDENCE).body == shown


@pytest.mark.parametrize(
    "answer",
    [
        "```python\nprint(rows [9], [1, 2])\n```",
        "~~~\nfirst [9]\n~~~",
        "```\nunclosed [9]",
        "Use `items [9]` here.",
        "Code:\n\n    total = rows [9]\n",
        "Read argv[1] first, then sys.argv[2].",
        "The cell grid[1][2] is empty, as is a[9].",
        "It returns [1, 2, 3].",
        "Set x = [1, 2].",
        "Scores lie in [0, 1].",
        "Sorted, that gives [4, 8, 15].",
        "The matrix [[1, 2], [3, 4]] is square.",
        "It came out in [2019].",
    ],
)
def test_code_indexes_and_lists_are_not_citations(answer):
    assert cite(answer, EVIDENCE).text == answer.rstrip()


def test_a_citation_of_nothing_is_dropped():
    cited = cite("Yes [7]. Also [2, 9].", EVIDENCE)
    assert (cited.body, cited.sources) == ("Yes. Also [1].", [LEAVE])


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Yes (handbook.pdf, page 3).", "Yes [1].\n\nSource: [1] handbook.pdf, page 3"),
        ("Yes [Source: hr.md].", "Yes [1].\n\nSource: [1] hr.md, “Leave”"),
        ("Yes (handbook.pdf, p. 99).", "Yes."),
        ("Yes (source: invented.pdf).", "Yes."),
        ("Yes.\n\nSource: invented.pdf, page 4", "Yes."),
        ("Edit the file (README.md).", "Edit the file (README.md)."),
        ("Yes (mine.pdf, page 2).", "Yes (mine.pdf, page 2)."),
    ],
)
def test_a_citation_by_file_name_is_checked_too(written, shown):
    attached = Evidence(kind="attachment", text="", source="mine.pdf")
    assert cite(written, [*EVIDENCE, attached]).text == shown


@pytest.mark.parametrize(
    "answer",
    [
        "In 30 days [1].",
        "In 30 days【4†L1】.",
        "In 30 days [1].\n\nSource: [1] invented.pdf, page 2",
    ],
)
def test_with_nothing_retrieved_every_citation_is_invented(answer):
    assert cite(answer, [MEMORY]).text == "In 30 days."


@pytest.mark.parametrize(
    "answer", ["Pick from [1, 2].", "It prints [1].", "As shown [1].\n\n[1] A. Author, 1999."]
)
def test_with_nothing_retrieved_other_brackets_are_left(answer):
    assert cite(answer, [MEMORY]).text == answer


def test_chunks_of_one_page_are_one_source():
    twin = REFUNDS.model_copy(update={"text": "More."})
    assert cite("A [1]. B [2].", [REFUNDS, twin]).text == (
        "A [1]. B [1].\n\nSource: [1] handbook.pdf, page 3"
    )


@pytest.mark.parametrize("body", ["Yes [1].", "Yes."])
def test_the_models_own_list_of_sources_is_replaced(body):
    cited = cite(f"{body}\n\n**Sources:**\n- [1] invented.pdf, page 99\n", EVIDENCE)
    assert cited.text == f"{body}\n\nSource: [1] handbook.pdf, page 3"


@pytest.mark.parametrize(
    ("answer", "sources"),
    [
        ("You can get a full refund within 30 days.", [REFUNDS]),
        ("25 days.", [LEAVE]),
        ("A full refund does not cover delivery.", [REFUNDS]),
        ("I couldn't find whether customers may ask for a refund.", []),
        ("Hello! How is your day?", []),
    ],
)
def test_a_passage_that_was_plainly_used_is_named_without_a_mark(answer, sources):
    assert cite(answer, EVIDENCE).sources == sources


def test_a_pdf_on_the_web_is_cited_with_its_page():
    source = Evidence(kind="document", text="", source="https://example.org/a.pdf", page=2)
    assert label(source) == "https://example.org/a.pdf (page 2)"


@settings(derandomize=True, deadline=None)
@given(st.text("ab_*[]()<>`~\\!. ", min_size=1).filter(str.strip))
def test_a_name_stays_text_in_markdown(name):
    tokens = MarkdownIt("commonmark").enable("strikethrough").parseInline(as_literal(name))
    assert [(one.type, one.content) for one in tokens[0].children] == [
        ("text", " ".join(name.split()))
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 9), max_size=8))
def test_every_mark_that_is_left_has_its_source(numbers):
    cited = cite(" ".join(f"Claim [{number}]." for number in numbers), EVIDENCE)
    shown = [cited.sources[int(mark) - 1] for mark in re.findall(r"\[(\d)\]", cited.body)]
    assert shown == [EVIDENCE[number] for number in numbers if number <= 3]
