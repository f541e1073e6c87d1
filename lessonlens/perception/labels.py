"""Labels that people have already put in a spreadsheet."""

import re
from pathlib import Path

from lessonlens.linking.words import fold
from lessonlens.perception.acts import HEADS, NONE
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.tables import transcript_table
from lessonlens.schema.errors import InputError

Labels = dict[str, str]
"""From head to label."""

_TALKMOVES_TAGS = {
    "teacher tag": ("teacher_move", "1234589"),
    "student tag": ("student_move", "12345"),
}
_CODE_HEADING = re.compile(r"(talk )?(code|label|tag|move|act)s?( \d)?|codigos?|etiquetas?")
_SYNONYMS = {
    "praise": "praise:last",
    "keeping everyone together": "together",
    "getting students to relate": "relate",
    "pressing for accuracy": "accuracy",
    "pressing for reasoning": "reasoning",
    "relating to another student": "peer",
    "asking for more information": "ask",
    "making a claim": "claim",
    "providing evidence": "explain",
}
CODES = {code: (name, label) for name, head in HEADS.items() if name != "role" for code, label in head.codes.items()}
_SPELLINGS = (
    {label.replace("_", " "): (head, label) for code, (head, label) in CODES.items() if ":" not in code}
    | {synonym: CODES[code] for synonym, code in _SYNONYMS.items()}
    | CODES
)


def sheet_labels(path: Path) -> dict[int, Labels]:
    """Each row's labels. In a column of codes, a row without one has none of the kinds that the column uses."""
    table = transcript_table(path)
    tagged: dict[int, Labels] = {number: {} for number, _ in table.rows}
    coded: dict[int, Labels] = {number: {} for number, _ in table.rows}
    for index, heading in enumerate(map(fold, table.header)):
        for number, row in table.rows:
            cell = fold(tidy(row[index])) if index < len(row) else ""
            if heading in _TALKMOVES_TAGS and cell:
                head, numbers = _TALKMOVES_TAGS[heading]
                if cell[0] in numbers:
                    tagged[number][head] = HEADS[head].labels[numbers.index(cell[0])]
                elif cell[0].isalpha():
                    coded[number] |= _codes(cell, f"{path}, row {number}")
            elif _CODE_HEADING.fullmatch(heading):
                coded[number] |= _codes(cell, f"{path}, row {number}")
    unmarked = {head: NONE for labels in coded.values() for head in labels}
    if not unmarked and not any(tagged.values()):
        raise InputError(f"{path}: it has no labels; head their column “Codes”, “Teacher Tag” or “Student Tag”")
    return {number: unmarked | coded[number] | tagged[number] for number in coded}


def _codes(cell: str, where: str) -> Labels:
    labels = {}
    for part in re.split(r"[,;|]", cell):
        spelled = part.replace("_", " ").strip()
        for code in [spelled] if spelled in _SPELLINGS else part.split():
            if found := _SPELLINGS.get(code.replace("_", " ")):
                labels[found[0]] = found[1]
            elif code not in (NONE, "-", "nan"):
                raise InputError(f"{where}: {part.strip()!r} is not a code; the codes are {', '.join(CODES)}")
    return labels
