"""Sound, with the smallest Whisper."""

import shutil
import sqlite3
import time
from contextlib import closing
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest
from media import RATE, slide, tune, write_media
from test_readers import written

from lessonlens import InputError, LessonLens
from lessonlens.evaluators.spoken_lesson import ASKED_FOR_HELP, names_by_ear, speak
from lessonlens.perception import plugins
from lessonlens.perception.audio.diarization import Stretch
from lessonlens.perception.audio.listening import pieces
from lessonlens.perception.audio.phrases import Phrase
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.transcript import Word
from lessonlens.runtime.progress import watching
from lessonlens.workflows.correcting import revising

HELP = "help_request | by students | who"


def turns(lens, lesson):
    return [fact for fact in lens.facts(lesson).facts if fact.predicate == "turn"]


def captions(tmp_path, lines, later=0.0):
    def stamp(seconds):
        return f"00:{(seconds + later) // 60:02.0f}:{(seconds + later) % 60:06.3f}"

    cues = (f"{stamp(line.start)} --> {stamp(line.end)}\n<v {line.speaker}>{line.text}" for line in lines)
    return written(tmp_path, "class.vtt", "\n\n".join(["WEBVTT", *cues]))


def test_a_recording_becomes_timed_turns_in_three_voices(heard, spoken):
    lesson, lines = heard.facts("spoken"), spoken.lines
    assert names_by_ear(lesson, lines) == {"Speaker 1": "Ms. Vega", "Speaker 2": "Ben", "Speaker 3": "Grace"}
    assert [turn.start for turn in turns(heard, "spoken")] == pytest.approx([line.start for line in lines], abs=0.4)
    for turn in turns(heard, "spoken"):
        assert (turn.language, turn.provenance.modality) == ("en", "audio")
        assert all(turn.start <= word["start"] <= word["end"] <= turn.end for word in turn.model_extra["words"])
    heard.correct_speakers("spoken", names_by_ear(lesson, lines))
    assert heard.ask("Who asked for help?", "spoken").value == ["Ben"]


def test_no_act_is_surer_than_its_words(heard):
    facts = heard.facts("spoken").facts
    (request, *_) = sorted((f for f in facts if f.predicate == "help_request"), key=lambda f: -f.confidence)
    words = next(f for f in facts if f.predicate == "turn" and f.turn == request.turn).model_extra["words"]
    said = [word["confidence"] for word in words if request.start <= word["start"] < request.end]
    assert 0.5 < request.confidence <= np.mean(said) + 0.01


def test_the_bilingual_lesson_goes_from_sound_to_the_right_answer(empty, tmp_path):
    lines = speak(tmp_path / "both.wav")
    # The smaller models can't make out eSpeak's Spanish.
    empty.import_files(tmp_path / "both.wav", speech_model="openai/whisper-small")
    empty.correct_speakers("both", names_by_ear(empty.facts("both"), lines))
    assert empty.ask("Who asked for help?", "both").value == ASKED_FOR_HELP
    assert {turn.language for turn in turns(empty, "both") if turn.args == ["Lucía"]} == {"es"}


@pytest.mark.parametrize("kind", ["m4a", "mp3", "flac", "webm", "mp4", "MOV"])
def test_every_format_gives_the_same_sound(spoken, tmp_path, kind):
    sound = spoken.sound[: 5 * RATE]
    with Media(write_media(tmp_path / f"a.{kind}", sound)) as media:
        assert media.duration == pytest.approx(5, abs=0.1)
        loudness = [np.abs(one).reshape(50, -1).mean(1) for one in (sound, media.sound(0, 5))]
    assert np.corrcoef(*loudness)[0, 1] > 0.9


@pytest.mark.parametrize("sound", [np.zeros(10 * RATE), np.random.default_rng(0).normal(0, 0.05, 10 * RATE), tune(12)])
def test_silence_noise_and_music_give_no_words(empty, tmp_path, sound):
    with pytest.raises(InputError, match="no speech was heard"):
        empty.import_files(write_media(tmp_path / "nothing.wav", sound))
    assert empty.lessons() == []


def test_bad_files_are_named_with_their_cause(empty, spoken, tmp_path):
    whole = write_media(tmp_path / "whole.m4a", spoken.sound).read_bytes()
    playlist = b"ffconcat version 1.0\nfile whole.m4a\n"
    for content, cause in [(b"", "empty"), (b"minutes", "damaged"), (whole[:9000], "damaged"), (playlist, "damaged")]:
        (tmp_path / "bad.m4a").write_bytes(content)
        with pytest.raises(InputError, match=f"bad.m4a.*{cause}"):
            empty.import_files(tmp_path / "bad.m4a")
    (result,) = empty.import_files(write_media(tmp_path / "mute.mp4", pictures=[slide("")]))
    assert "no audio track" in result.messages[0]
    assert empty.run("turn | count", "mute").reason == "not_observed"


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_a_file_that_was_cut_short_says_so(spoken, tmp_path, kind):
    path = write_media(tmp_path / f"cut.{kind}", spoken.sound)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with Media(path) as media:
        assert media.sound_length < 20
        assert "cut short" in media.warnings[0]


def test_an_interrupted_import_leaves_nothing(empty, spoken):
    def interrupt(step, share):
        if step == "Keeping a copy to play":
            raise KeyboardInterrupt

    with watching(interrupt), pytest.raises(KeyboardInterrupt):
        empty.import_files(spoken.path)
    assert empty.lessons() == list((empty.archive.folder / "lessons").iterdir()) == []


def test_whoever_talks_over_another_has_a_turn_but_not_their_words():
    stretches = [Stretch(0, 6, 0, 0.9), Stretch(2, 3, 1, 0.9), Stretch(8, 9, 1, 0.9)]
    first = [Word(f" {text}", at, at + 0.8, 0.9) for at, text in enumerate(["One", "and", "one", "make", "two."])]
    said = [(Phrase(0, 6, 0, (0, 6), "en"), first), (Phrase(8, 9, 1, (8, 9), "es"), [Word(" Sí.", 8, 9, 0.9)])]
    assert [(piece.speaker, piece.start, piece.text) for piece in pieces(stretches, said)] == [
        ("Speaker 1", 0, "One and one make two."),
        ("Speaker 2", 2, ""),
        ("Speaker 2", 8, "Sí."),
    ]


def test_a_recording_is_lined_up_with_its_transcript_by_its_sound(empty, spoken, tmp_path):
    empty.import_files(captions(tmp_path, spoken.lines, later=40))
    empty.add_recording("class", spoken.path)
    assert empty.lessons()[0].recorded_with[0].offset == pytest.approx(40, abs=0.3)
    empty.add_recording("class", spoken.path, offset=41)
    assert [recording.offset for recording in empty.lessons()[0].recorded_with] == [41]
    assert [turn.value for turn in turns(empty, "class")] == [line.text for line in spoken.lines]


def test_a_typed_transcript_takes_its_times_from_the_recording_beside_it(empty, spoken, tmp_path):
    (tmp_path / "in").mkdir()
    written(tmp_path / "in", "typed.txt", "\n".join(f"{line.speaker}: {line.text}" for line in spoken.lines))
    write_media(tmp_path / "in/typed.m4a", spoken.sound)
    empty.import_files(tmp_path / "in")
    assert [t.start for t in turns(empty, "typed")] == pytest.approx([line.start for line in spoken.lines], abs=0.5)
    assert empty.run(HELP).value == ["Ben"]


def test_the_copy_expires_and_the_facts_and_the_original_stay(heard, spoken, monkeypatch):
    (copy,) = heard.archive.copies("spoken").values()
    before, later = list(heard.facts("spoken").lines()), time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert list(LessonLens().facts("spoken").lines()) == before
    assert (copy.path.exists(), spoken.path.exists()) == (False, True)


def test_an_archive_of_format_2_opens_whole(lens):
    before = list(lens.facts("small").lines())
    with closing(sqlite3.connect(lens.archive.folder / "catalogue.sqlite")) as database:
        database.executescript("DROP TABLE recordings; PRAGMA user_version = 2")
    reopened = LessonLens()
    assert (list(reopened.facts("small").lines()), reopened.archive.copies("small")) == (before, {})


def test_the_example_plug_in_can_be_asked_about_and_a_broken_one_is_named(empty, spoken, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "docs/detector")
    classes = {"loudness": "loud_moments:LoudMoments", "broken": "loud_moments:Missing"}
    monkeypatch.setattr(plugins, "entry_points", lambda group: [EntryPoint(*pair, group) for pair in classes.items()])
    sound = spoken.sound / 8
    sound[7 * RATE : 8 * RATE] = np.random.default_rng(0).uniform(-0.9, 0.9, RATE)
    empty.import_files(captions(tmp_path, spoken.lines))
    (warning,) = empty.add_recording("class", write_media(tmp_path / "bang.wav", sound), offset=3)
    assert "'broken' failed" in warning
    assert empty.run("loud_moment | when").value == 10
    assert empty.ask("How many loud moments were there?").value == 1


def test_hearing_a_recording_again_keeps_names_and_opt_outs(heard, spoken):
    heard.correct_speakers("spoken", {"Speaker 2": "Ben", "Speaker 3": "Grace"})
    with revising(heard.archive, "spoken") as draft:
        draft.set_opted_out(heard.archive, "Grace", True)
    heard.import_files(spoken.path, replace=True, speech_model="openai/whisper-small")
    assert [turn.args[0] for turn in turns(heard, "spoken")][1::2] == ["Ben", "(opted out)"]


def test_sound_that_gave_no_words_is_not_taken_for_silence(heard, spoken, tmp_path):
    heard.add_recording("spoken", write_media(tmp_path / "part2.m4a", spoken.sound), offset=60)
    answer = heard.run("turn | after 60 seconds | any")
    assert (answer.reason, "of the sound was turned into words" in answer.text) == ("low_support", True)


def test_a_transcript_joins_the_recording_that_came_first_and_keeps_it_when_edited(heard, spoken, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(spoken.path, tmp_path / "in")
    typed = "\n".join(f"{line.speaker}: {line.text}" for line in spoken.lines)
    written(tmp_path / "in", "spoken.txt", typed)
    heard.import_files(tmp_path / "in")
    heard.import_files(written(tmp_path / "in", "spoken.txt", typed.replace("Draw", "Sketch")), replace=True)
    assert [header.lesson for header in heard.lessons()] == ["spoken"]
    assert [t.start for t in turns(heard, "spoken")] == pytest.approx([line.start for line in spoken.lines], abs=0.5)
    assert len(heard.archive.copies("spoken")) == 1
