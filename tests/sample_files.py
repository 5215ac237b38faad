"""Builds small files of the kinds that Corvid reads."""

import io
import textwrap
import zipfile

import docx
from PIL import Image, ImageDraw, ImageFont

from core.files import read_file


def passages_of(name, data):
    return read_file(name, data).passages


def pdf(*pages, encrypted=False):
    """A page is its text, a list of drawing commands, or None for a picture that fills it."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        drawing = _drawing(text)
        objects.append(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    trailer = f"/Root 1 0 R/Size {len(objects) + 1}"
    if encrypted:
        key = "ab" * 32
        trailer += f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>/ID[<00><00>]"
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    whole = f"{body}{table}trailer<<{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return whole.encode("cp1252", "replace")


def _drawing(text):
    if text is None:
        return "612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI"
    if isinstance(text, list):
        return "\n".join(text)
    escaped = str.maketrans({"(": "\\(", ")": "\\)", "\\": "\\\\"})
    lines = "".join(f"({line.translate(escaped)})'" for line in textwrap.wrap(text, 100))
    return f"BT /F 10 Tf 12 TL 50 750 Td {lines} ET"


def word(*blocks):
    """A block is "# A heading", a paragraph, or a list of table rows."""
    document = docx.Document()
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        elif block.startswith("#"):
            document.add_heading(block.lstrip("# "), block.index(" "))
        else:
            document.add_paragraph(block)
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def picture(*pages, kind="PNG", paper="white", ink="black", degrees=0):
    """Each page is its text. Several need a `kind` of PDF or TIFF."""
    drawn = []
    for text in pages:
        page = Image.new("RGB", (640, 400), paper)
        ImageDraw.Draw(page).text((30, 40), text, ink, ImageFont.load_default(22), spacing=12)
        drawn.append(page.rotate(degrees, expand=True))
    saved = io.BytesIO()
    drawn[0].save(saved, kind, save_all=len(drawn) > 1, append_images=drawn[1:], resolution=200)
    return saved.getvalue()


def placed_pdf(*pieces):
    """A page of (x, y, text), drawn in that order, with y counted from the top."""
    return pdf([f"BT /F 10 Tf {x} {750 - y} Td ({text}) Tj ET" for x, y, text in pieces])
