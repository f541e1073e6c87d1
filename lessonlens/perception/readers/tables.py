"""CSV and Excel transcripts: a row for each turn or sentence."""

import re
from itertools import pairwise
from pathlib import Path

from lessonlens.perception.readers.clock import seconds
from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import read_grids, tidy
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

HEADINGS = {
    "text": "text|sentence|utterance|transcript|transcription|speech|dialogue|words|content|message|said|whatwassaid"
    "|texto|frase|enunciado|transcripcion|texte",
    "speaker": "speaker|speakername|name|who|participant|person|speakerid|hablante|nombre|orador|locuteur|sprecher",
    "start": "start|starttime|begin|begintime|onset|timestamp|time|timecode|from|inicio|tiempo|hora|debut",
    "end": "end|endtime|stop|stoptime|finish|offset|fin",
    "turn": "turn|turnnumber|turno",
    "activity": "activity|phase|actividad",
    "group": "group|team|table|grupo",
    "role": "role|rol",
}
_LONGEST_LESSON = 6 * 3600
_SLOWEST_TALK = 0.15  # words a second over a whole lesson
_FASTEST_TALK = 12
_MOST_WORDS_AT_ONCE = 1000
_LARGEST_STEP_BACK = 120


def read_table(path: Path) -> Transcript:
    table = transcript_table(path)
    pieces: list[Piece] = []
    unreadable: list[str] = []
    for number, row in table.rows:
        if (text := table.text(row, "text")) and not _is_a_note(text, table.text(row, "speaker")):
            start, end = (_time(table, row, column, number, unreadable) for column in ("start", "end"))
            piece = Piece(table.text(row, "speaker") or None, text, start, end, f"row {number}", row=number)
            piece.turn_label, piece.activity, piece.group, piece.role = (
                table.text(row, column) or None for column in ("turn", "activity", "group", "role")
            )
            pieces.append(piece)
    warnings = [f"{len(unreadable)} times can't be read and stay unknown, first {unreadable[0]}"] if unreadable else []
    if filled := _fill_down(pieces):
        warnings.append(f"{len(filled)} rows have no speaker and go to the one above, first {filled[0].place}")
    starts = [table.text(row, "start") for _, row in table.rows]
    on_a_clock = any(":" in start for start in starts) and not any(start.lower().endswith("m") for start in starts)
    if _rescale(pieces, on_a_clock):
        warnings.append("its times look like minutes and seconds saved as hours and minutes, and are read so")
    if all(piece.start is not None and piece.end is not None and not piece.turn_label for piece in pieces):
        pieces.sort(key=lambda piece: piece.start or 0)  # some tools list one speaker after another
    for piece in pieces:
        if piece.start is not None and piece.end is not None and piece.end < piece.start:
            raise InputError(f"{path}, {piece.place}: it ends before it starts")
    if problem := _why_times_are_wrong(pieces):
        warnings.append(f"its times are left unknown, because {problem}")
        for piece in pieces:
            piece.start = piece.end = None
    return Transcript(pieces, warnings)


def transcript_table(path: Path) -> Table:
    found = list(tables(read_grids(path), HEADINGS, "text"))
    if not found:
        raise InputError(f"{path}, row 1: no column of speech; head one column “Text” and another “Speaker”")
    table = max(found, key=lambda table: len(table.columns))
    if path.suffix.lower() == ".xlsx":
        if sum(len(other.columns) == len(table.columns) and bool(other.rows) for other in found) > 1:
            raise InputError(f"{path}: several sheets hold transcripts; save each as a file of its own")
    else:
        _check_widths(path, table)
    _recognise_by_content(table)
    return table


def _check_widths(path: Path, table: Table) -> None:
    for number, row in table.rows:
        if any(map(tidy, row[len(table.header) :])):
            raise InputError(f"{path}, row {number}: more cells than the header has; put text with commas in quotes")
    if table.rows and 1 < len(table.rows[-1][1]) <= table.columns["text"]:
        raise InputError(f"{path}, row {table.rows[-1][0]}: the row stops before its text; the file looks cut off")


def _recognise_by_content(table: Table) -> None:
    """Finds the times and the speakers where their headings are mistyped."""
    for index, heading in enumerate(table.header[: table.columns["text"]]):
        cells = [tidy(row[index]) for _, row in table.rows if index < len(row) and tidy(row[index])]
        if index in table.columns.values() or not cells or re.search("length|duration", heading, re.IGNORECASE):
            continue
        if sum(bool(re.search(r"\d:\d\d", cell)) for cell in cells) > 0.9 * len(cells):
            table.columns.setdefault("start", index)
        elif index == table.columns["text"] - 1 and len(set(cells)) < len(cells) / 2 and cells[0][0].isalpha():
            table.columns.setdefault("speaker", index)


def _time(table: Table, row: list[object], column: str, number: int, unreadable: list[str]) -> float | None:
    if not (text := table.text(row, column)):
        return None
    time = seconds(table.cell(row, column))
    if time is None:
        unreadable.append(f"{text[:20]!r} in row {number}")
    elif re.search(r"(\b|_)(ms|milliseconds)\b", table.header[table.columns[column]], re.IGNORECASE):
        return time / 1000
    return time


def _is_a_note(text: str, speaker: str) -> bool:
    return not speaker and bool(re.fullmatch(r"\[[^\]]*\]|\([^)]*\)", text))


def _fill_down(pieces: list[Piece]) -> list[Piece]:
    """People write an activity, or a speaker, only on its first row. Returns the rows whose speaker is a guess."""
    guessed = []
    for previous, piece in pairwise(pieces):
        piece.activity = piece.activity or previous.activity
        if piece.speaker is None and previous.speaker and piece.turn_label in (None, previous.turn_label):
            piece.speaker = previous.speaker
            guessed += [] if piece.turn_label else [piece]
    return guessed


def _rescale(pieces: list[Piece], on_a_clock: bool) -> bool:
    """Undoes what spreadsheets do to times: mm:ss taken as hh:mm, fractions of a day, and times of day.

    Returns whether any was taken for mm:ss.
    """
    times = [time for piece in pieces for time in (piece.start, piece.end) if time is not None]
    if len(set(times)) < 2:
        return False
    timed = [index for index, piece in enumerate(pieces) if piece.start is not None] or [0]
    words = sum(len(piece.text.split()) for piece in pieces[timed[0] : timed[-1] + 1])
    whole_minutes = [time for time in times if time % 60 == 0]
    span = max(whole_minutes, default=0) - min(whole_minutes, default=0)
    as_hours = len(whole_minutes) > len(times) / 2 and span > 0 and words / span < _SLOWEST_TALK
    first, last = min(times), max(times)

    def repaired(time: float) -> float:
        if last < 1:
            return round(time * 86400, 3)
        # Past the hour people type h:mm:ss, which the spreadsheet keeps as it is.
        out_of_reach = first < _LONGEST_LESSON < time - first
        return time / 60 if on_a_clock and (as_hours or out_of_reach) and time % 60 == 0 else time

    earliest = min(map(repaired, times))
    zero = earliest if earliest > _LONGEST_LESSON else 0
    for piece in pieces:
        piece.start, piece.end = (
            None if time is None else round(repaired(time) - zero, 3) for time in (piece.start, piece.end)
        )
    return last >= 1 and any(repaired(time) != time for time in times)


def _why_times_are_wrong(pieces: list[Piece]) -> str | None:
    timed = [index for index, piece in enumerate(pieces) if piece.start is not None]
    said = sum(len(piece.text.split()) for piece in pieces[timed[0] : timed[-1]]) if timed else 0
    starts = [piece.start for piece in pieces if piece.start is not None]
    if said > 100 and said > _FASTEST_TALK * (max(starts) - min(starts)):
        return "they are too close together for what is said; write them as h:mm:ss"
    latest, words = None, 0
    for piece in pieces:
        if piece.start is not None and piece.start != latest:
            if latest is not None and piece.start < latest - _LARGEST_STEP_BACK:
                return f"they run backwards at {piece.place}"
            if piece.start > _LONGEST_LESSON:
                return f"{piece.place} comes more than six hours after the start"
            latest, words = piece.start, 0
        elif latest is not None and (words := words + len(piece.text.split())) > _MOST_WORDS_AT_ONCE:
            return f"they stand still for over {_MOST_WORDS_AT_ONCE} words, up to {piece.place}"
    return None
