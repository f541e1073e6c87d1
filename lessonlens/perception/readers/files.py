"""Files as text or as rows, within the stated limits."""

import csv
import io
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from python_calamine import CalamineError, CalamineWorkbook

from lessonlens.schema.errors import InputError

if TYPE_CHECKING:
    from docx.document import Document

MAX_FILE_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 200 * 2**20
Row = list[object]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: it is over the limit of {MAX_FILE_BYTES >> 20} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not data.strip():
        raise InputError(f"{path}: the file is empty")
    return data


def read_text(path: Path) -> str:
    data = read_bytes(path)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8 (in Excel, “CSV UTF-8”)"
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: this is binary data, not UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def tidy(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).split())


def read_grids(path: Path) -> list[list[Row]]:
    """The ways to see a table file as rows: a workbook's sheets, or a text file split at each usual separator."""
    if path.suffix.lower() == ".xlsx":
        return _sheets(path)
    if path.suffix.lower() == ".docx":
        return [[[cell.text for cell in row.cells] for row in table.rows] for table in _document(path).tables]
    text = read_text(path)
    if text.startswith("start\tend\ttext\n"):  # Whisper quotes nothing, so its quotation marks are speech
        return [[list(line.split("\t", 2)) for line in text.split("\n")]]
    csv.field_size_limit(MAX_FILE_BYTES)
    grids: list[list[Row]] = []
    problems: list[str] = []
    for separator in sorted(",;\t|", key=text.count, reverse=True):
        if separator not in text and (grids or problems):
            break
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            grids.append([list(row) for row in reader])
        except csv.Error as error:
            problems.append(f"{path}, line {reader.line_num}: a quoted cell is broken or cut off ({error})")
    if problems and not any(len(row) > 1 for grid in grids for row in grid[:1]):
        raise InputError(problems[0])
    return grids


def read_lines(path: Path) -> list[str]:
    """A text file's lines, or a Word document's."""
    if path.suffix.lower() == ".docx":
        return [line for paragraph in _document(path).paragraphs for line in paragraph.text.split("\n")]
    return read_text(path).split("\n")


def _package(path: Path) -> io.BytesIO:
    data = io.BytesIO(read_bytes(path))
    with zipfile.ZipFile(data) as package:
        if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MB; split it")
    data.seek(0)
    return data


def _document(path: Path) -> "Document":
    import docx

    try:
        return docx.Document(_package(path))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: this is not a whole Word document") from error


def _sheets(path: Path) -> list[list[Row]]:
    try:
        workbook = CalamineWorkbook.from_filelike(_package(path))
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        return [[list(row) for row in sheet.to_python(skip_empty_area=False)] for sheet in sheets]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{path}: this is not a whole Excel workbook ({error})") from error
