"""Measures imports of recordings on a folder of public media: words, voices, people and a spoken lesson."""

import csv
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import jiwer
import numpy as np
from PIL import Image

from lessonlens.evaluators.spoken_lesson import ASKED_FOR_HELP, names_by_ear, speak, write_wav
from lessonlens.perception.audio.listening import listen
from lessonlens.perception.readers.rttm import read_rttm
from lessonlens.perception.recordings.media import RATE, Media, Samples
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.progress import progress
from lessonlens.schema.lessons import Lesson
from lessonlens.workflows.api import LessonLens


def whole_sound(path: Path) -> Samples:
    with Media(path) as media:
        return media.sound(0, media.sound_length)


@contextmanager
def _scratch() -> Iterator[tuple[LessonLens, Path]]:
    with tempfile.TemporaryDirectory() as folder, LessonLens(Path(folder, "archive")) as lens:
        yield lens, Path(folder)


def _imported(lens: LessonLens, path: Path, model: str) -> Lesson:
    return lens.facts(lens.import_files(path, speech_model=model)[0].lesson or "")


def word_errors(folder: Path, model: str) -> dict[str, Any]:
    """Beside transformers' own pipeline, clip by clip. `mixed` is ours on all the clips as one bilingual recording."""
    quiet_transformers()
    from transformers import pipeline
    from transformers.models.whisper.english_normalizer import BasicTextNormalizer

    plain, normal = pipeline("automatic-speech-recognition", str(model_folder(model))), BasicTextNormalizer()
    with (folder / "transcripts.csv").open(encoding="utf-8") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: Path(row["file"]).stem.rpartition("-")[2])
    sounds = [np.pad(whole_sound(folder / row["file"]), (0, RATE)) for row in rows]
    with tempfile.TemporaryDirectory() as scratch:
        write_wav(Path(scratch, "mixed.wav"), np.concatenate(sounds))
        with Media(Path(scratch, "mixed.wav")) as media:
            words = [word for piece in listen(media, model).pieces for word in piece.words]
    bounds = np.cumsum([0, *map(len, sounds)]) / RATE
    for index, row in enumerate(progress(rows, "Recognising")):
        with Media(folder / row["file"]) as media:
            row["ours"] = " ".join(piece.text for piece in listen(media, model).pieces)
        heard: Any = plain(sounds[index][:-RATE], generate_kwargs={"num_beams": 1})
        row["plain"] = heard["text"]
        row["mixed"] = " ".join(word.text for word in words if bounds[index] <= word.start < bounds[index + 1])

    def rate(language: str, side: str) -> float:
        truth, heard = (
            [normal(row[column]) for row in rows if row["language"] == language] for column in ("text", side)
        )
        return round(float(jiwer.wer(truth, heard)), 3)

    languages = sorted({row["language"] for row in rows})
    return {language: {side: rate(language, side) for side in ("ours", "plain", "mixed")} for language in languages}


def diarization_error(recording: Path, model: str) -> dict[str, Any]:
    """Of the imported turns, with overlap scored. Unnamed turns count as one more speaker."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    with _scratch() as (lens, _):
        lesson = _imported(lens, recording, model)
    truth, ours = Annotation(), Annotation()
    for index, piece in enumerate(read_rttm(recording.with_suffix(".rttm")).pieces):
        truth[Segment(piece.start, piece.end), index] = piece.speaker
    for turn in (fact for fact in lesson.facts if fact.predicate == "turn"):
        ours[Segment(turn.start, turn.end), turn.id] = next(iter(turn.args), "unnamed")
    whole = Timeline([Segment(0, lesson.header.duration)])
    # pyannote's collar is its whole width, and NIST's is each side's.
    collars = {"0.25 s each side": 0.5, "0.25 s in all": 0.25}
    errors = {name: round(DiarizationErrorRate(collar)(truth, ours, uem=whole), 3) for name, collar in collars.items()}
    return {"voices": len(lesson.header.people), **errors}


def write_still(picture: Image.Image, out: Path, seconds: int = 4) -> None:
    with av.open(str(out), "w") as container:
        stream = container.add_stream("libx264", 5, width=picture.width // 2 * 2, height=picture.height // 2 * 2)
        for _ in range(5 * seconds):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture.convert("RGB")), "rgb24")))
        container.mux(stream.encode())


def people_and_hands(files: list[Path], model: str) -> dict[str, Any]:
    found = {}
    with _scratch() as (lens, scratch):
        for path in files:
            clip = scratch / f"{path.stem}.mp4" if path.suffix == ".png" else path
            if clip != path:
                write_still(Image.open(path), clip)
            lesson = _imported(lens, clip, model)
            hands = sum(fact.predicate == "hand_raise" for fact in lesson.facts)
            found[path.name] = {"people": lesson.header.recorded_with[0].most_in_view, "raised hands": hands}
    return found


def spoken_lesson(model: str) -> dict[str, Any]:
    with _scratch() as (lens, scratch):
        lines = speak(scratch / "spoken.wav")
        lesson = _imported(lens, scratch / "spoken.wav", model)
        lens.correct_speakers("spoken", names_by_ear(lesson, lines))
        answer = lens.ask("Who asked for help?", "spoken")
    return {"voices": len(lesson.header.people), "answer": answer.text, "right": answer.value == ASKED_FOR_HELP}


def measure_all(media: Path, model: str) -> Iterator[str]:
    yield f"Word error rate {json.dumps(word_errors(media / 'fleurs', model))}"
    for reference in sorted(media.glob("*/*.rttm")):
        yield f"Diarization error {json.dumps(diarization_error(reference.with_suffix('.flac'), model))}"
    yield f"Video {json.dumps(people_and_hands(sorted([*media.glob('*/*.mp4'), *media.glob('*/*.png')]), model))}"
    yield f"Spoken lesson {json.dumps(spoken_lesson(model), ensure_ascii=False)}"
