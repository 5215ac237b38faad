"""Fonts that between them have every character of a chart."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from core.base.errors import CorvidError

# Matplotlib's own font has Latin, Greek, Cyrillic, Arabic and Hebrew.
_PACKAGES = ("noto_cjk_sans_jp_regular", "fontpkg_noto_sans_devanagari", "fontpkg_noto_sans_thai")


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The families to draw it with, and the symbols, such as emoji, that none of them has."""
    from matplotlib import font_manager, ft2font

    missing, families = {one for one in text if one.isprintable()} | {"0"}, []
    for path in _font_files():
        with suppress(RuntimeError, OSError):  # a damaged font, or one of bitmaps
            font = ft2font.FT2Font(path)
            if found := {one for one in missing if font.get_char_index(ord(one))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    if letters := sorted(one for one in missing if unicodedata.category(one).startswith("L")):
        raise CorvidError(
            f"No font on this machine has the letters {' '.join(letters[:5])}. Write those labels "
            "in Latin letters, and say that installing the Noto fonts would mend it."
        )
    return families, missing


def _font_files() -> Iterator[str]:
    from matplotlib import font_manager, get_data_path

    yield str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    for package in filter(None, map(find_spec, _PACKAGES)):
        yield from map(str, Path(str(package.origin)).parent.rglob("*.[ot]tf"))
    yield from sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path))
