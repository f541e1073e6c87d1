"""One reader for each layout, chosen by the file's extension."""

from collections.abc import Callable
from pathlib import Path

from lessonlens.perception.readers.captions import read_captions
from lessonlens.perception.readers.tables import read_table
from lessonlens.perception.transcript import Transcript

READERS: dict[str, Callable[[Path], Transcript]] = {
    ".vtt": read_captions,
    ".srt": read_captions,
    ".csv": read_table,
    ".tsv": read_table,
    ".xlsx": read_table,
}
