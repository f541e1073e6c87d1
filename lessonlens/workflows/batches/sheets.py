"""Tables as spreadsheets, in which text stays text."""

import datetime
from collections.abc import Iterable
from pathlib import Path

import polars as pl

SHEETS = (".csv", ".xlsx")
MOST_XLSX_ROWS = 1_048_575
_LONGEST_CELL = 32_767
_CUT = "… (cut at Excel's limit; a .csv file has it all)"
_FORMULA = ("=", "+", "-", "@")


def inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell


def as_typed(cell: str) -> str:
    return cell[1:] if inert(cell[1:]) == cell else cell


def write_sheet(tables: Iterable[pl.DataFrame], path: Path, suffix: str) -> None:
    """A `value` column shows the `number` column's cell where that has one."""
    (_write_xlsx if suffix == ".xlsx" else _write_csv)(tables, path)


def _write_csv(tables: Iterable[pl.DataFrame], path: Path) -> None:
    texts = pl.col(pl.String)
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            for name in table.select(texts).columns:
                is_a_formula = pl.col(name).str.contains(rf"^\s*[{pl.escape_regex(''.join(_FORMULA))}]")
                table = table.with_columns(pl.when(is_a_formula).then("'" + pl.col(name)).otherwise(name).alias(name))
            if "number" in table.columns:
                figure = pl.col("number").cast(pl.String).str.strip_suffix(".0")
                table = table.with_columns(value=pl.coalesce("value", figure)).drop("number")
            # The mark tells Excel that this is UTF-8.
            table.write_csv(file, include_header=not number, include_bom=not number)


def _write_xlsx(tables: Iterable[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd"}
    with Workbook(path, options | {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": datetime.datetime(2000, 1, 1)})  # so that equal results are equal files
        sheet, line = workbook.add_worksheet(), 0
        sheet.freeze_panes(1, 0)
        # XlsxWriter would still take "{=…}" for a formula.
        sheet.add_write_handler(
            str, lambda sheet, row, column, text, style=None: sheet.write_string(row, column, _cut(text), style)
        )
        for table in tables:
            columns = [name for name in table.columns if name != "number"]
            if not line:
                sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
                for at, name in enumerate(columns):
                    sheet.set_column(at, at, 40 if name in ("question", "program", "reading", "note") else 14)
            for line, row in enumerate(table.iter_rows(named=True), line + 1):  # noqa: B020
                if (number := row.pop("number", None)) is not None and row["value"] is None:
                    row["value"] = number
                sheet.write_row(line, 0, row.values())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - len(_CUT)] + _CUT
