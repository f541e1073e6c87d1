"""Finds a table's header row, and what each column holds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lessonlens.linking.words import fold
from lessonlens.perception.readers.files import Row, tidy

_ROWS_ABOVE_HEADER = 30


@dataclass
class Table:
    header: list[str]
    columns: dict[str, int]
    rows: list[tuple[int, Row]]
    """Each row under the header that holds anything, with its number in the spreadsheet."""

    def cell(self, row: Row, column: str) -> object:
        index = self.columns.get(column, len(row))
        return row[index] if index < len(row) else ""

    def text(self, row: Row, column: str) -> str:
        return tidy(self.cell(row, column))


def tables(grids: list[list[Row]], names: Mapping[str, str], required: str) -> Iterator[Table]:
    """Each grid that has the required column. `names` gives each column's headings, best first, between bars."""
    for grid in grids:
        headers = [[_heading(cell) for cell in row] for row in grid[:_ROWS_ABOVE_HEADER]]
        found = [(_columns(header, names), index) for index, header in enumerate(headers)]
        found = [(columns, index) for columns, index in found if required in columns]
        if found:
            columns, index = max(found, key=lambda candidate: len(candidate[0]))
            rows = [
                (number, row)
                for number, row in enumerate(grid[index + 1 :], index + 2)
                if row != grid[index] and any(tidy(cell) for cell in row)
            ]
            yield Table([tidy(cell) for cell in grid[index]], columns, rows)


def _heading(cell: object) -> str:
    return re.sub(r"\(.*\)|[\W\d_]|(?<=[ _])(s|sec|secs|seconds|ms)$", "", fold(tidy(cell)))


def _columns(header: list[str], names: Mapping[str, str]) -> dict[str, int]:
    columns = {}
    for column, headings in names.items():
        present = [heading for heading in headings.split("|") if heading in header]
        if present:
            columns[column] = header.index(present[0])
    return columns
