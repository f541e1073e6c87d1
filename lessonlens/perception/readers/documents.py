"""Text files and Word documents, whose layout only their lines can tell."""

import re
from pathlib import Path

from lessonlens.perception.readers.captions import TIMING, parse_captions
from lessonlens.perception.readers.columns import tables
from lessonlens.perception.readers.dialogue import read_dialogue
from lessonlens.perception.readers.files import read_grids, read_lines, tidy
from lessonlens.perception.readers.paragraphs import read_paragraphs
from lessonlens.perception.readers.tables import HEADINGS, read_table
from lessonlens.perception.readers.timing import drop_wrong_times
from lessonlens.perception.readers.zoom_chat import read_zoom_chat
from lessonlens.perception.transcript import Transcript
from lessonlens.schema.errors import InputError

_LAYOUTS = (read_zoom_chat, read_paragraphs, read_dialogue)
"""Each takes the path and its lines, and gives None where the layout is not its own."""
_TITLE = re.compile(r"\W*(.* [-–] )?(full |meeting )?(transcript(ion)?|transcripci[oó]n|transkript)\W*", re.IGNORECASE)
_TOOLS_OWN = re.compile(
    r"transcribed (by|with) .{0,80}|[^:]{1,80} (started|stopped) transcription|(transcription|meeting) ended after .*"
    r"|this editable transcript was .*|[^:]{1,80} (ha )?(inici|det[eu]|par)\w+ la transcripci[oó]n"
    r"|la (transcripci[oó]n|reuni[oó]n) (finaliz|ha finaliz|termin).*|esta transcripci[oó]n editable .*"
    r"|[^:]{1,80} ((hat die )?transkription (gestartet|beendet)|a \w+ la transcription)"
    r"|(la |a )?(transcri|reuni)\w+ (termin|encerr|s'est).*"
    r"|(cette transcription modifiable|esta transcrição editável) .*"
    r"|[^:]{1,80} (joined|left) the meeting|page \d+( of \d+)?|[-=_*]{3,}|[\[(]?end of (transcript|recording)[\])]?",
    re.IGNORECASE,
)


def read_document(path: Path) -> Transcript:
    lines = read_lines(path)
    if any(map(TIMING.fullmatch, lines)):
        return parse_captions(path, "\n".join(lines))
    if _has_a_table(path, lines):
        return read_table(path)
    lines = _speech_only(lines)
    for layout in _LAYOUTS:
        if transcript := layout(path, lines):
            transcript.warnings += drop_wrong_times(transcript.pieces)
            return transcript
    raise InputError(f"{path}: no turns can be told in it; start each with its speaker, as in “Ana: I got twelve.”")


def _has_a_table(path: Path, lines: list[str]) -> bool:
    headed = re.compile(r"\w[\w ()]{0,20}([\t,;|] ?[\w ()]{1,20})+")
    if path.suffix.lower() != ".docx" and not any(map(headed.fullmatch, lines[:10])):
        return False
    return any("speaker" in table.columns for table in tables(read_grids(path), HEADINGS, "text"))


def _speech_only(lines: list[str]) -> list[str]:
    """Blanks what the tool wrote, and any summary above a "Transcript" heading. Line numbers stay as they are."""
    lines = ["" if len(line) < 300 and _TOOLS_OWN.fullmatch(tidy(line)) else line for line in lines]
    titles = [
        index
        for index, line in enumerate(lines[:-2])
        if len(line) < 200 and not line.startswith("\t") and _TITLE.fullmatch(tidy(line))
    ]
    # A running head repeats on every page, so only its first use opens the speech.
    firsts = {tidy(lines[index]): index for index in reversed(titles)}
    opening = max((index for index in firsts.values() if not lines[index].rstrip().endswith((".", "?"))), default=-1)
    return ["" if index <= opening or index in titles else line for index, line in enumerate(lines)]
