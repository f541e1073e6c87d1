"""Files as text or as rows, within the stated limits."""

import csv
import io
import unicodedata
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from lessonlens.schema.errors import InputError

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
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8 (“CSV UTF-8”)") from error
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
    text = read_text(path)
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


def _sheets(path: Path) -> list[list[Row]]:
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: it unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MB; split it")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        return [[list(row) for row in sheet.to_python(skip_empty_area=False)] for sheet in sheets]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{path}: this is not a whole Excel workbook ({error})") from error
