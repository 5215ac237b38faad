from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as some

from dashboard import text

PIECES = [
    *("<img src=x onerror=y>", "<script>", "</div>", "![a](http://a.test/a.png)", "![a][1]"),
    *("\n\n[1]: http://a.test", "[a](javascript:b)", '[a](http://a.test "\\" onclick=\\"b")'),
    *("```", "\n", "**", "&lt;", '"', "{0}", " ", "word"),
]
texts = some.lists(some.sampled_from(PIECES), max_size=8).map("".join)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@settings(derandomize=True, deadline=None, database=None)
@given(texts)
def test_markdown_yields_no_image_script_or_handler(written):
    page = Parsed(text.prose(written))
    assert page.tags <= {"div", "p", "a", "br", "pre", "code", "strong", "em", "hr"}
    assert {name for name, _ in page.attributes} <= {"class", "dir", "href", "target", "title"}
    assert not any(value.startswith("javascript") for _, value in page.attributes)


@settings(derandomize=True, deadline=None, database=None)
@given(texts, texts, texts)
def test_highlighting_changes_no_character(before, sentence, after):
    whole = f"{before} one {sentence} two {after}"
    page = Parsed(text.marked(whole, [f"one {sentence}", f"{sentence} two"]))
    assert (page.text, page.tags) == (whole, {"div", "mark"})


def test_a_sentence_is_highlighted_whatever_markdown_it_lost():
    assert "<mark>It costs **nine** euros</mark>." in text.marked(
        "Hello. It costs **nine** euros.", ["It costs nine euros."]
    )
