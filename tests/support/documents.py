"""Word, Excel, PDF and image files, as an agent might leave them."""

import io
import zipfile
import zlib

import docx
import openpyxl
from PIL import Image


def _saved(thing, *args):
    thing.save(file := io.BytesIO(), *args)
    return file.getvalue()


def image(kind="PNG", size=(40, 30)):
    return _saved(Image.new("RGB", size, "red"), kind)


def word(*runs, footer="", table=(), picture=None):
    document = docx.Document()
    document.add_heading("Minutes")
    paragraph = document.add_paragraph()
    for run in runs:
        paragraph.add_run(run)
    document.sections[0].footer.paragraphs[0].text = footer
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, table, strict=False):
        cell.text = text
    if picture:
        document.add_picture(io.BytesIO(picture))
    return _saved(document)


def word_of_xml(xml):
    """With this as its main part."""
    with (
        zipfile.ZipFile(io.BytesIO(word())) as plain,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as made,
    ):
        for name in plain.namelist():
            made.writestr(name, xml if name == "word/document.xml" else plain.read(name))
    return file.getvalue()


def excel(**cells):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("March")
    for place, value in cells.items():
        sheet[place] = value
    return _saved(book)


def pdf(*lines):
    """One page, whose text is compressed."""
    shown = " ".join(f"({line}) Tj 0 -14 Td" for line in lines)
    stream = zlib.compress(f"BT /F1 12 Tf 20 200 Td {shown} ET".encode())
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 300]/Contents 4 0 R"
        b"/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"
