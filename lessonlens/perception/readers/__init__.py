"""One reader for each layout, chosen by the file's extension."""

from collections.abc import Callable
from pathlib import Path

from lessonlens.perception.readers.captions import read_captions
from lessonlens.perception.readers.documents import read_document
from lessonlens.perception.readers.elan import read_elan
from lessonlens.perception.readers.rttm import read_rttm
from lessonlens.perception.readers.sbv import read_sbv
from lessonlens.perception.readers.tables import read_table
from lessonlens.perception.readers.talkbank import read_talkbank
from lessonlens.perception.readers.whisper import read_whisper
from lessonlens.perception.transcript import Transcript

READERS: dict[str, Callable[[Path], Transcript]] = {
    ".vtt": read_captions,
    ".srt": read_captions,
    ".sbv": read_sbv,
    ".txt": read_document,
    ".docx": read_document,
    ".csv": read_table,
    ".tsv": read_table,
    ".xlsx": read_table,
    ".json": read_whisper,
    ".eaf": read_elan,
    ".cha": read_talkbank,
    ".rttm": read_rttm,
}
