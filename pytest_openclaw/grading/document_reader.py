"""The program that reads one document or image, from standard input to JSON on standard output.

An agent wrote the file, so it is parsed in a process of its own, with limited time and memory.
"""

import base64
import io
import json
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_IMAGES = 20
MAX_CPU_SECONDS = 20
_MAX_MEMORY_BYTES = 2**30
_MAX_CHARACTERS = 3_000_000
_MAX_PIXELS_A_SIDE = 2_000
_MAX_PAGE_PIXELS_A_SIDE = 1_400
_MAX_IMAGE_BYTES = 500_000
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_PARTS = ("document.main", "header", "footer", "footnotes", "endnotes", "comments")
_WORD_MARKS = {"tab": "\t", "br": "\n", "noBreakHyphen": "-", "drawing": "[drawing]"}

Parts = Iterator[str | Callable[[], str]]
"""Text, and for each image a function that gives its data URL."""


def _read_docx(data: bytes) -> Parts:
    import docx
    from docx.oxml.parser import parse_xml

    for part in docx.Document(io.BytesIO(data)).part.package.iter_parts():
        kind = part.content_type.partition("wordprocessingml.")[2].removesuffix("+xml")
        if kind in _WORD_PARTS and (text := _word_text(parse_xml(part.blob))).strip():
            yield text if kind == "document.main" else f"[{kind}]\n{text}"
        elif part.content_type.startswith("image/") and part.partname.startswith("/word/"):
            yield partial(_image_url, part.blob)


def _word_text(element: Any) -> str:
    """From the XML, since python-docx's own text leaves out text boxes and tracked insertions."""
    tag = str(element.tag).removeprefix(_WORD)
    if tag == "t":
        return element.text or ""
    if tag == "pPr":
        styles = (style.get(f"{_WORD}val") for style in element.iterfind(f"{_WORD}pStyle"))
        bullet = "" if element.find(f"{_WORD}numPr") is None else "- "
        return "".join(f"[{style}] " for style in styles) + bullet
    if tag == "moveFrom" or tag.endswith("}Fallback"):  # Second copies of text.
        return ""
    inside = "".join(map(_word_text, element))
    if tag == "tc":
        return f"{inside.strip()}\t"
    return _WORD_MARKS.get(tag, "") + inside + ("\n" if tag in ("p", "tr") else "")


def _read_xlsx(data: bytes) -> Parts:
    import openpyxl

    books = [
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=has_values)
        for has_values in (False, True)
    ]
    sheets: Any = zip(*(book.worksheets for book in books), strict=True)
    for written, computed in sheets:
        yield f"[sheet {written.title}]\n"
        # The size that a sheet declares may be wrong, or enormous.
        written.reset_dimensions()
        computed.reset_dimensions()
        for cells, values in zip(written.rows, computed.values, strict=True):
            shown = [
                _cell(*pair) for pair in zip_longest(cells, values) if pair[0].value is not None
            ]
            if shown:
                yield "\t".join(shown) + "\n"


def _cell(cell: Any, value: Any) -> str:
    if cell.data_type != "f":
        return f"{cell.coordinate}: {cell.value}"
    result = "no stored result" if value is None else value
    return f"{cell.coordinate}: {getattr(cell.value, 'text', cell.value)} ({result})"


def _read_pdf(data: bytes) -> Parts:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)

    def picture(index: int) -> str:
        page = document[index]
        return _encode(page.render(scale=_MAX_PAGE_PIXELS_A_SIDE / max(page.get_size())).to_pil())

    for index, page in enumerate(document):
        if text := page.get_textpage().get_text_range().strip():
            # PDFium writes U+FFFE for a hyphen at the end of a line.
            yield f"[page {index + 1}]\n{text}\n".replace("\r\n", "\n").replace("\ufffe", "-\n")
        yield partial(picture, index)


def _read_image(data: bytes) -> Parts:
    url = _image_url(data)
    yield lambda: url


def _image_url(data: bytes) -> str:
    from PIL import Image, ImageOps

    image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
    image.load()
    is_small = len(data) <= _MAX_IMAGE_BYTES and max(image.size) <= _MAX_PIXELS_A_SIDE
    if image.format in ("PNG", "JPEG") and is_small and image.mode in ("RGB", "L"):
        return _data_url(image.format, data)
    return _encode(ImageOps.exif_transpose(image))


def _encode(image: "Image") -> str:
    """Small enough for any provider, and on white, since some show transparency as black."""
    from PIL import Image

    image.thumbnail((_MAX_PIXELS_A_SIDE, _MAX_PIXELS_A_SIDE))
    white = Image.new("RGBA", image.size, "white")
    flat = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    for kind in ("PNG", "JPEG"):
        flat.save(saved := io.BytesIO(), kind)
        if saved.tell() <= _MAX_IMAGE_BYTES:
            break
    return _data_url(kind, saved.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind.lower()};base64,{base64.b64encode(data).decode()}"


def main(kind: str, wanted_images: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    readers = {"docx": _read_docx, "xlsx": _read_xlsx, "pdf": _read_pdf, "image": _read_image}
    text, images, image_count = io.StringIO(), list[str](), 0
    for part in readers[kind](sys.stdin.buffer.read()):
        if isinstance(part, str):
            text.write(part)
            if text.tell() > _MAX_CHARACTERS:
                break
        else:
            image_count += 1
            if len(images) < wanted_images:
                with suppress(OSError):  # A picture in a format that is not read, such as EMF.
                    images.append(part())
    content = {
        "text": text.getvalue()[:_MAX_CHARACTERS],
        "is_whole": text.tell() <= _MAX_CHARACTERS,
        "images": images,
        "image_count": image_count,
    }
    json.dump(content, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
