"""Which files are recordings, and their limits. This is known without the extra that reads them."""

from importlib.util import find_spec
from pathlib import Path

from lessonlens.schema.errors import InputError

EXTENSIONS = (
    *(".m4a", ".wav", ".mp3", ".flac", ".ogg", ".opus", ".aac", ".aiff", ".wma", ".amr"),
    *(".webm", ".mp4", ".mov", ".m4v", ".mkv", ".avi", ".wmv", ".3gp", ".mts"),
)
MAX_RECORDING_BYTES = 20 * 2**30
MAX_HOURS = 4
_EXTRA = ("av", "faster_whisper", "rapidocr", "ai_edge_litert", "scipy")


def is_a_recording(path: Path) -> bool:
    return path.suffix.lower() in EXTENSIONS


def require_the_extra(path: Path) -> None:
    if not all(map(find_spec, _EXTRA)):
        raise InputError(f"{path}: recordings need an extra; in LessonLens's folder, run `pip install '.[recordings]'`")
