"""CSV and Excel transcripts: a row for each turn or sentence."""

import re
from itertools import pairwise
from pathlib import Path

from lessonlens.perception.readers.clock import CLOCK, seconds
from lessonlens.perception.readers.columns import Table, tables
from lessonlens.perception.readers.files import Row, read_grids, tidy
from lessonlens.perception.readers.privacy import is_everyone, is_marked_private, left_out
from lessonlens.perception.readers.spoken_text import is_a_note, labelled
from lessonlens.perception.readers.timing import drop_wrong_times, in_order, rescale
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError

HEADINGS = {
    "text": "text|sentence|utterance|transcript|transcription|speech|dialogue|words|content|message|said|whatwassaid"
    "|talk|comment|annotation|quote|texto|frase|enunciado|transcripcion|intervencion|dialogo|mensaje|contenido|texte|enonce|parole"
    "|propos|ausserung|satz|aussage|transkript|inhalt|fala|transcricao|testo|tekst|uiting|内容|文本|发言|текст",
    "speaker": "speaker|speakername|name|who|participant|person|speakerid|speakerlabel|author|sender|student|tier"
    "|hablante|nombre|orador|participante|quien|locuteur|intervenant|interlocuteur|nom|sprecher"
    "|sprecherin|falante|nome|parlante|spreker|说话人|发言人|говорящий",
    "start": "start|starttime|begin|begintime|onset|timestamp|time|timecode|in|inicio|comienzo"
    "|horadeinicio|tiempo|hora|minuto|debut|temps|von|beginn|anfang|startzeit|zeit|tempo|inizio|tijd|开始|时间|время",
    "end": "end|endtime|stop|stoptime|finish|offset|out|bis|fin|final|horadefin|ende|endzeit|fim|fine|einde|结束",
    "length": "duration|duracion|duree|dauer",
    "from": "from",
    "to": "to|recipient|receiver|sentto|para|destinatario",
    "turn": "turn|turnnumber|turno",
    "activity": "activity|phase|actividad",
    "group": "group|team|table|grupo",
    "role": "role|rol",
}
_CHAT_HEADINGS = re.compile("message|sender|receiver|from|mensaje", re.IGNORECASE)
_SPAN = re.compile(rf"({CLOCK}) ?[-–] ?{CLOCK}")


def read_table(path: Path) -> Transcript:
    table = transcript_table(path)
    pieces: list[Piece] = []
    unreadable: list[str] = []
    public = _public_rows(table)
    for number, row in public:
        if (text := table.text(row, "text")) and (table.text(row, "speaker") or not is_a_note(text)):
            start, end = (_time(table, row, column, number, unreadable) for column in ("start", "end"))
            if end is None and start is not None and (length := _time(table, row, "length", number, [])) is not None:
                end = round(start + length, 3)
            piece = Piece(table.text(row, "speaker") or None, text, start, end, f"row {number}", row=number)
            piece.turn_label, piece.activity, piece.group, piece.role = (
                table.text(row, column) or None for column in ("turn", "activity", "group", "role")
            )
            piece.is_sentence = table.header[table.columns["text"]].lower() == "sentence"
            pieces.append(piece)
    warnings = [f"{len(unreadable)} times can't be read and stay unknown, first {unreadable[0]}"] if unreadable else []
    warnings += left_out(len(table.rows) - len(public))
    if "speaker" not in table.columns:
        pieces = labelled(pieces)
    if filled := _fill_down(pieces):
        warnings.append(f"{len(filled)} rows have no speaker and go to the one above, first {filled[0].place}")
    starts = [table.text(row, "start") for _, row in table.rows]
    on_a_clock = any(":" in start for start in starts) and not any(start.lower().endswith("m") for start in starts)
    if not on_a_clock and _in_milliseconds(pieces):
        for piece in pieces:
            piece.start, piece.end = (piece.start or 0) / 1000, (piece.end or 0) / 1000
    if rescale(pieces, on_a_clock and any(start.count(":") > 1 for start in starts)):
        warnings.append("its times look like minutes and seconds saved as hours and minutes, and are read so")
    if all(piece.start is not None and piece.end is not None and not piece.turn_label for piece in pieces):
        pieces = in_order(pieces)
    for piece in pieces:
        if piece.start is not None and piece.end is not None and piece.end < piece.start:
            raise InputError(f"{path}, {piece.place}: it ends before it starts")
    warnings += drop_wrong_times(pieces)
    return Transcript(pieces, warnings, typed=len(public) < len(table.rows))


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
    """Tells "From" and "To" as times from the same as people, and finds columns whose headings are mistyped."""
    for column, as_time in (("from", "start"), ("to", "end")):
        times = [seconds(table.cell(row, column)) for _, row in table.rows if table.text(row, column)]
        if times.count(None) < len(times) / 2:
            table.columns.setdefault(as_time, table.columns.pop(column))
    if "from" in table.columns:
        table.columns.setdefault("speaker", table.columns.pop("from"))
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
    heading, span = table.header[table.columns[column]], _SPAN.fullmatch(text)
    time = seconds(span[1] if span else table.cell(row, column))
    if time is None:
        unreadable.append(f"{text[:20]!r} in row {number}")
    elif re.search(r"(\b|_)(ms|milliseconds)\b", heading, re.IGNORECASE):
        return time / 1000
    elif ":" not in text and re.search(r"(\b|_)(mins?|minut[eo]s?)\b", heading, re.IGNORECASE):
        return time * 60
    return time


def _public_rows(table: Table) -> list[tuple[int, Row]]:
    """In a chat log, the messages to everyone. In a transcript, "To" only says whom the words were for."""
    if not _CHAT_HEADINGS.search(" ".join(table.header)):
        return table.rows
    return [
        (number, row)
        for number, row in table.rows
        if not is_marked_private(f"{table.text(row, 'speaker')} {table.text(row, 'to')}")
        and not (table.text(row, "to") and not is_everyone(table.text(row, "to")))
    ]


def _in_milliseconds(pieces: list[Piece]) -> bool:
    """Whisper's own tables count milliseconds, and don't say so."""
    spans = [(p.start, p.end) for p in pieces if p.start is not None and p.end is not None]
    words = sum(len(piece.text.split()) for piece in pieces)
    whole = all(float(time).is_integer() for span in spans for time in span)
    return len(spans) == len(pieces) and whole and sum(end - start for start, end in spans) > 50 * words


def _fill_down(pieces: list[Piece]) -> list[Piece]:
    """People write an activity, or a speaker, only on its first row. Returns the rows whose speaker is a guess."""
    guessed = []
    for previous, piece in pairwise(pieces):
        piece.activity = piece.activity or previous.activity
        if piece.speaker is None and previous.speaker and piece.turn_label in (None, previous.turn_label):
            piece.speaker = previous.speaker
            guessed += [] if piece.turn_label else [piece]
    return guessed
