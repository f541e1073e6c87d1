"""The JSON of Whisper, WhisperX, whisper.cpp and transformers' speech pipeline."""

from collections import Counter
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from lessonlens.perception.readers.files import read_text, tidy
from lessonlens.perception.readers.spoken_text import is_a_note
from lessonlens.perception.readers.timing import in_order
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.facts import Seconds


class _Voiced(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    speaker: str | None = None


class _Segment(_Voiced):
    text: str
    start: Seconds | None = Field(None, validation_alias=AliasChoices("start", AliasPath("timestamp", 0)))
    end: Seconds | None = Field(None, validation_alias=AliasChoices("end", AliasPath("timestamp", 1)))
    offsets: dict[str, Seconds] = {}
    """whisper.cpp's times, in milliseconds."""
    words: list[_Voiced] | None = None


class _Result(BaseModel):
    segments: list[_Segment] = Field(validation_alias=AliasChoices("segments", "transcription", "chunks"))


def read_whisper(path: Path) -> Transcript:
    text = read_text(path)
    try:
        is_list = text.lstrip().startswith("[")
        segments = (
            TypeAdapter(list[_Segment]).validate_json(text) if is_list else _Result.model_validate_json(text).segments
        )
    except ValidationError as error:
        raise InputError(f"{path}: this is not Whisper's JSON ({first_problem(error)})") from error
    pieces = []
    for number, segment in enumerate(segments, 1):
        if {"from", "to"} <= segment.offsets.keys():
            segment.start, segment.end = segment.offsets["from"] / 1000, segment.offsets["to"] / 1000
        voices = Counter(word.speaker for word in segment.words or [] if word.speaker)
        speaker = segment.speaker or max(voices, key=voices.__getitem__, default=None)
        if (said := tidy(segment.text)) and not is_a_note(said):
            pieces.append(Piece(speaker, said, segment.start, segment.end, f"segment {number}"))
    return Transcript(in_order(pieces))
