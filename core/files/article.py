"""The main text of a web page, without the menus, teasers and comments around it."""

from core.files.reading import File


def read_article(file: File) -> tuple[str, str]:
    """Its title and text. Call it through `read_capped`."""
    import trafilatura

    from core.files.formats.html import parse_html

    root = parse_html(file.text)
    title = " ".join((root.findtext(".//title") or "").split())[:200]
    return title, trafilatura.extract(root, include_comments=False, prune_xpath="//nav") or ""
