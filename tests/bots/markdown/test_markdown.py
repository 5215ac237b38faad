import html
import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.markdown import for_discord, for_slack
from core.text.escaping import as_literal

both = pytest.mark.parametrize("render", [for_discord, for_slack])
TABLE = "| Bird | Span |\n|---|--:|\n| Raven | 130 |\n| 烏 | 99 |\n| Jay | 5 |"
SYNTAX = [
    *"*_~`|#>-[]()<>&!\\\n 😀会",
    *["**", "```", "````", "~~~", "\n\n", "\n- ", "\n1. ", "\n> ", "\n## ", "\n    ", "\n```\n"],
    *["\n|a|b|\n|-|-|\n", "](https://example.org/a_b)", "https://example.org/", "](!here)"],
    *["<!channel>", "<@U1>", "<@&1>", "@everyone", "\n[1]: ", ' "', '")', "\r\n", "\t"],
    *["\\[", "\\]", "\\(", "\\)", "$", "$$", "\n$$\n", "C:\\", "\\pi"],
]
# Words are numbered, so that the loss of any one shows, and come in pairs, so that they are
# never a fence's language.
texts = st.lists(st.sampled_from([*SYNTAX, *[None] * 12]), max_size=80).map(
    lambda pieces: "".join(piece or f" w{n}w v{n}v " for n, piece in enumerate(pieces))
)


def assert_sound(parts, limit):
    for part in parts:
        assert part.strip()
        assert len(part.encode("utf-16-le")) // 2 <= limit
        fences = [line for line in part.split("\n") if "```" in line]
        assert all(re.fullmatch(r"```[\w+#.-]*", fence) for fence in fences)
        assert fences[1::2] == ["```"] * len(fences[::2])


def words(text):
    return Counter(re.findall(r"[^\W\d_]+", html.unescape(text)))


@both
@settings(max_examples=300, derandomize=True, deadline=None)
@given(text=texts, limit=st.integers(60, 300))
def test_any_markdown_fits_closes_its_fences_and_keeps_its_words(render, text, limit):
    parts = render(text, limit)
    assert_sound(parts, limit)
    assert_sound(render(text, limit, draft=True), limit)
    assert all(word in "\n".join(parts) for word in re.findall(r"w\d+w|v\d+v", text))


@both
@settings(max_examples=200, derandomize=True, deadline=None)
@given(text=st.text(max_size=300), limit=st.integers(40, 120))
def test_any_text_fits(render, text, limit):
    assert_sound(render(text, limit), limit)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(text=texts)
def test_no_markdown_becomes_a_slack_mention(text):
    assert not re.search("<[!@]", "".join(for_slack(text, 200)))


@pytest.mark.parametrize(("render", "limit"), [(for_discord, 2000), (for_slack, 3000)])
def test_real_answers_arrive_whole(render, limit, shared_data):
    for line in (shared_data / "long_answers.jsonl").read_text().splitlines():
        text = json.loads(line)["text"]
        parts = render(text, limit)
        assert_sound(parts, limit)
        prose = re.sub(r"(?m)^\s*```[\w+#.-]+\s*$|<br>", " ", text)
        assert not words(prose) - words("\n".join(parts))


def test_a_long_code_block_is_cut_between_lines_and_keeps_its_language():
    code = [f"    total_{n} = compute({n})  # **not bold**" for n in range(110)]
    parts = for_discord("```python\n" + "\n".join(code) + "\n```", 2000)
    assert_sound(parts, 2000)
    assert all(part.startswith("```python\n") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == code


def test_an_endless_opening_fence_line_is_kept_as_code():
    parts = for_discord("```" + "x" * 1987 + "\n" + "print(1)\n" * 300 + "```", 2000)
    assert_sound(parts, 2000)
    assert "".join(parts).count("x") == 1987
    assert "".join(parts).count("print(1)") == 300


@both
def test_a_table_is_aligned_and_one_inside_a_fence_is_untouched(render):
    assert render(TABLE) == [
        "```\nBird   Span\n-----  ----\nRaven   130\n烏       99\nJay       5\n```"
    ]
    assert render(f"```\n{TABLE}\n```") == [f"```\n{TABLE}\n```"]


def test_a_table_with_links_becomes_a_list_and_surplus_cells_stay():
    table = "| Bird | Page |\n|-|-|\n| Rook | [wiki](https://example.org) | extra |"
    assert for_slack(table) == ["• *Bird: Rook*\n    ◦ Page: <https://example.org|wiki> | extra"]


@pytest.mark.parametrize(
    ("text", "discord", "slack"),
    [
        ("**a** *b* ~~c~~ `d<`", "**a** *b* ~~c~~ `d<`", "*a* _b_ ~c~ `d&lt;`"),
        ("会議は**金曜日**です。", "会議は**金曜日**です。", "会議は\u200b*金曜日*\u200bです。"),
        ("は**「金」**で", "は**「金」**で", "は\u200b*「金」*\u200bで"),
        ("## Plan\n#### Step", "## Plan\n\n**Step**", "*Plan*\n\n*Step*"),
        ("1. a\n   - b\n1. c", "1. a\n  - b\n2. c", "1. a\n    ◦ b\n2. c"),
        ("> a\n> b", "> a\n> b", "> a\n> b"),
        ("[a](http://b.org?c&d)", "[a](<http://b.org?c&d>)", "<http://b.org?c&amp;d|a>"),
        ("See http://b.org/__a__.", "See <http://b.org/__a__>.", "See <http://b.org/__a__>."),
        ("2*3*4 in my_file.py", r"2\*3\*4 in my_file.py", "2*3*4 in my_file.py"),
        (r"\*a\*", r"\*a\*", "\u00ad*a*"),
        ("[a](!channel)", "a (!channel)", "a (!channel)"),
        ("@here <@&1>", "@\u200bhere <@\u200b&1>", "@\u200bhere &lt;@\u200b&amp;1&gt;"),
        ("<!channel> <#C1>", "<!channel> <#C1>", "&lt;!channel&gt; <#C1>"),
    ],
)
def test_each_platform_gets_its_own_spelling(text, discord, slack):
    assert for_discord(text) == [discord]
    assert for_slack(text) == [slack]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It is **very imp", "It is very imp"),
        ("See [the docs](https://exa", "See the docs"),
        ("Run `make te", "Run make te"),
        ("```\nx = a ** 2", "```\nx = a ** 2\n```"),
    ],
)
@both
def test_a_draft_hides_its_half_written_end(render, text, shown):
    assert render(text, draft=True) == [shown]


def test_emphasis_is_closed_and_reopened_across_a_cut():
    parts = for_discord("**" + "many words " * 20 + "end**", 100)
    assert len(parts) == 3
    assert all(re.fullmatch(r"\*\*[a-z ]+\*\*", part.strip()) for part in parts)


def test_a_heading_stays_with_its_section():
    parts = for_discord("word " * 36 + "\n\n## Next\n\n" + "more " * 10, 200)
    assert parts[1].startswith("## Next\n\nmore")


@both
@pytest.mark.parametrize("text", [">" * 500 + " deep", "*a " * 500 + "deep" + " b*" * 500])
def test_nesting_past_the_parsers_limit_loses_nothing(render, text):
    assert "deep" in "".join(render(text))


@both
@pytest.mark.parametrize("width", [50, 2000], ids=["aligned", "listed"])
def test_a_table_cannot_unfold_into_a_flood_of_messages(render, width):
    parts = render(f"|{'x' * width}|b|\n|-|-|\n" + "|1|2|\n" * 800)
    assert len(parts) <= 5
    assert "".join(parts).count("|1|2|") == 800


@both
def test_blank_text_is_no_message(render):
    assert render(" \n") == []


@both
def test_a_colon_after_an_address_stays_outside_the_link(render):
    assert render("See https://example.com/a: it says") == ["See <https://example.com/a>: it says"]


def as_shown(render, text):
    """What a reader sees of a line that has no styles."""
    [part] = render(text)
    if render is for_discord:
        return re.sub(r"\\([^0-9A-Za-z\s])", r"\1", part)
    return html.unescape(part).replace("\u00ad", "")


@both
@pytest.mark.parametrize(
    "text",
    [
        r"C:\Users\demo\.ssh\config and \\depot\scans",
        r"Delete E:\logs\*.tmp and E:\old\*.*, or D:\*.*, then E:\src\**\*.py",
        r"Open \\depot, \\10.0.0.5\c$\_drop or \\?\C:\$Recycle.Bin",
        r"C:\Program Files\_old\(x86)\[draft]\#1",
        r"C:\Пользователи\Анна\資料",
        r"src\__init__.py is in ..\pkg\__pycache__ or %TEMP%\*.log",
        r"Match ^\d+\.\d+\s*\(\w+\)$ or \.env",
        "Go to C:\\temp\\\nand wait",
        r"HKLM\Software\{1234}\<name>",
    ],
)
def test_backslashes_are_shown_as_written(render, text):
    assert as_shown(render, text) == text


@both
@pytest.mark.parametrize(
    "text", [r"C:\Users\_a\*.tmp", r"\\depot\scans", "[1] *a* _b_ [ ] x", r"\(a\) `b` $5 or $6"]
)
def test_escaped_text_is_shown_without_its_escapes(render, text):
    assert as_shown(render, as_literal(text)) == text


def test_a_path_can_be_bold():
    assert for_slack(r"In **C:\temp\** now") == ["In *C:\\temp\\* now"]


@both
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            r"\[ V = \frac{4}{3} \pi r^3 \approx 113\,\text{cm}^3 \]",
            "```\nV = \\frac{4}{3} \\pi r^3 \\approx 113\\,\\text{cm}^3\n```",
        ),
        ("So:\n$$\na_1 * b_2\n=\n- c \\\\\n$$", "So:\n\n```\na_1 * b_2\n=\n- c \\\\\n```"),
        ("\\begin{cases}\nx \\\\\n\\end{cases}", "```\n\\begin{cases}\nx \\\\\n\\end{cases}\n```"),
        (
            r"If \(a_1 \le b^*\), $\{x\}^*$ or \[ a = b \].",
            r"If `a_1 \le b^*`, `\{x\}^*` or `a = b`.",
        ),
        ("From $5 to $10, or 5$ and 6$.", "From $5 to $10, or 5$ and 6$."),
    ],
)
def test_latex_is_set_as_code(render, text, shown):
    assert render(text) == [shown]


@pytest.mark.parametrize("word", ["ворон ", "烏が鳴く。", "😀"])
def test_slack_parts_are_measured_in_bytes(word):
    parts = for_slack(word * 900, 2900)
    assert max(len(part.encode()) for part in parts) <= 2900
    assert "".join(parts).count(word.strip()) == 900
