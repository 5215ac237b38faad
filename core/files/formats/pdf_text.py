"""A PDF page's words and form values, with where they stand."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2.raw as pdfium

from core.files.layout.rows import LINE_END_HYPHEN, Box

# PDFium marks a hyphen that ends a line, and leaves the line break out.
_HYPHENS = "\x02\ufffe"
_LINE = re.compile(rf"[^\r\n{_HYPHENS}]+[{_HYPHENS}]?")
_WORD = re.compile(r"\S+")
_DIGIT = re.compile(r"\d")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_CURRENCY = ("$", "£", "€", "¥")
_CELL_GAP = 0.7  # in heights of a line. A space is about 0.25.
_FIELD_HEIGHT = 11
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)


class PageText:
    """Positions are turned so that most of the text is upright and reads from the left."""

    def __init__(self, layer: Any) -> None:
        self._layer, self._rectangle = layer.raw, pdfium.FS_RECTF()
        self.text = _characters(layer)
        self._lines = [
            (line, self._turns_at(line.start() + len(line[0]) - len(line[0].lstrip())))
            for line in _LINE.finditer(self.text)
            if line[0].strip()
        ]
        lengths: Counter[int] = Counter()
        for line, turns in self._lines:
            lengths[turns] += len(line[0])
        self._turns = max(lengths, key=lengths.__getitem__, default=0)
        self._is_mirrored = len(_RIGHT_TO_LEFT.findall(self.text)) > len(self.text) / 3

    @property
    def sideways(self) -> str:
        """Stamps in the margin, watermarks and the labels of charts."""
        return "\n".join(line[0] for line, turns in self._lines if turns != self._turns)

    def boxes(self) -> list[Box]:
        boxes: list[Box] = []
        last: Box | None = None
        for line, turns in self._lines:
            if turns == self._turns:
                for found in _WORD.finditer(self.text, *line.span()):
                    word = self._word(found[0], found.start())
                    _append(boxes, last, word)
                    last = word
        for box in boxes:
            if box.text[-1] in _HYPHENS:
                box.text = box.text[:-1] + LINE_END_HYPHEN
        return boxes

    def placed(self, text: str, order: int, rectangle: Any) -> Box:
        left, right, top, bottom = (
            rectangle.left,
            rectangle.right,
            -rectangle.top,
            -rectangle.bottom,
        )
        for _ in range(self._turns):
            left, right, top, bottom = top, bottom, -right, -left
        if self._is_mirrored:
            left, right = -right, -left
        return Box(text, left, right, top, bottom if bottom > top + 1 else top + 1, order)

    def _turns_at(self, index: int) -> int:
        """Quarter turns, or -1 for a slant. Italics are sometimes made by a slight one."""
        turns = pdfium.FPDFText_GetCharAngle(self._layer, index) / (math.pi / 2)
        return round(turns) % 4 if abs(turns - round(turns)) < 0.28 else -1

    def _character(self, index: int) -> Box:
        pdfium.FPDFText_GetLooseCharBox(self._layer, index, self._rectangle)
        return self.placed(self.text[index], index, self._rectangle)

    def _word(self, text: str, start: int) -> Box:
        """Asking for every character's position would take most of the time, so few are asked."""
        word = self._character(start)
        if len(text) == 1:
            return word
        end = self._character(start + len(text) - 1)
        if _DIGIT.search(text) and (end.height != word.height or not text[-1].isalnum()):
            text = self._with_raised_marks(start, start + len(text))
        line = end if end.height > 1.2 * word.height else word
        left, right = min(word.left, end.left), max(word.right, end.right)
        return Box(text, left, right, line.top, line.bottom, start)

    def _with_raised_marks(self, start: int, end: int) -> str:
        before, text = self._character(start), self.text[start]
        for character in map(self._character, range(start + 1, end)):
            if _is_raised(character, before) and character.text in "0123456789-−(":
                text += "^"
            elif _is_raised(before, character) and text.isdigit():
                text += " "  # A footnote's own number, before its text.
            text, before = text + character.text, character
        return text


def _append(boxes: list[Box], last: Box | None, word: Box) -> None:
    """Add a word to the piece of text before it, or start another."""
    if last is None:
        boxes.append(word)
        return
    box = boxes[-1]
    height = box.bottom - box.top
    space = max(word.left - box.right, box.left - word.right) / height
    if space < 0.3 and word.left > last.left and _is_raised(word, box):
        mark = "^" if word.text[0] in "0123456789-−(" else "" if space < 0.1 else " "
        box.text, box.right = box.text + mark + word.text, word.right
    elif abs(word.top + word.bottom - box.top - box.bottom) > height:
        boxes.append(word)
    elif (
        box.text in _CURRENCY
        and word.left > box.left
        and _DIGIT.search(word.text + "0" * (word.text in "—–-"))
    ):
        boxes[-1] = box.joined(word, "")  # Accounts set the sign at the far side of its cell.
    elif space > (0.35 if word.text in _CURRENCY else _CELL_GAP):
        boxes.append(word)
    else:
        touches = -0.1 < word.left - box.right < 0.05 * height
        if len(word.text) > len(box.text):
            box.top, box.bottom = word.top, word.bottom
        box.text += word.text if touches and not word.text[0].isalnum() else f" {word.text}"
        box.left, box.right = min(box.left, word.left), max(box.right, word.right)


def _is_raised(mark: Box, line: Box) -> bool:
    rise = (line.bottom - mark.bottom) / line.height
    return 0.2 < rise < 0.75 and mark.height < 0.9 * line.height


def _characters(layer: Any) -> str:
    """With one character for each of PDFium's indexes."""
    text, count = str(layer.get_text_range()), layer.count_chars()
    if len(text) == count:
        return text
    return "".join(chr(pdfium.FPDFText_GetUnicode(layer.raw, i) or 0xFFFD) for i in range(count))


def filled_in(page: Any, form: Any, text: PageText) -> Iterator[Box]:
    """What was typed into a form's fields, or onto the page."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation, rectangle = pdfium.FPDFPage_GetAnnot(page.raw, index), pdfium.FS_RECTF()
        value = " ".join(_value_of(annotation, form).split())
        is_hidden = pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        pdfium.FPDFAnnot_GetRect(annotation, rectangle)
        pdfium.FPDFPage_CloseAnnot(annotation)
        if value and not is_hidden:
            box = text.placed(value, len(text.text) + index, rectangle)
            # The first line of a tall field is level with its label.
            middle = box.middle if box.height < 3 * _FIELD_HEIGHT else box.top + _FIELD_HEIGHT
            box.top, box.bottom = middle - _FIELD_HEIGHT / 2, middle + _FIELD_HEIGHT / 2
            yield box


def _value_of(annotation: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != pdfium.FPDF_ANNOT_WIDGET or not form:
        return ""
    if pdfium.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
        return "[x]" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(function: Callable[..., int], *arguments: object) -> str:
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
