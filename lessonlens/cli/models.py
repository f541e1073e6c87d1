"""Commands that train the models and measure them."""

import json
import statistics
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from lessonlens.agent.settings import ModelSettings
from lessonlens.cli.display import say
from lessonlens.cli.options import BaseUrlOption, ModelOption, ServerOption, SpeechModelOption, needs_the_train_extra

train = typer.Typer(help="Rebuild a model's weights. An interrupted run resumes.", no_args_is_help=True)
measure = typer.Typer(help="Measure accuracy and speed.", no_args_is_help=True)
OutOption = Annotated[Path, typer.Option(help="The folder for the weights.")]
SetOption = Annotated[str, typer.Option("--set", help="A bundled question set.")]
HoldOutOption = Annotated[
    str, typer.Option(help="Keep back the lessons whose path holds one of these texts, such as teachers' names: A,B.")
]
CHECKPOINTS = user_cache_path("lessonlens") / "checkpoints"
_BASE = "google/flan-t5-base"
# Examples that take each about the same time to train on.
_BASES = {_BASE: 3200, "HuggingFaceTB/SmolLM2-135M": 3200, "HuggingFaceTB/SmolLM2-360M": 1200}


train.callback()(needs_the_train_extra)
measure.callback()(needs_the_train_extra)


@train.command()
def synthesizer(out: OutOption, examples: Annotated[int, typer.Option(min=100)] = 64_000) -> None:
    """Train the built-in model, and fit its confidence."""
    from lessonlens.agent.training.train import train_synthesizer
    from lessonlens.evaluators.calibration import calibrate

    train_synthesizer(_BASE, out, CHECKPOINTS, examples)
    say(str(calibrate(out)))


@train.command()
def recogniser(out: OutOption) -> None:
    """Fit the classifier that recognises the built-in rule library's questions."""
    from lessonlens.agent.training.recogniser import train_recogniser

    say(json.dumps(train_recogniser(out)))


@train.command()
def detector(
    lessons: Annotated[Path, typer.Argument(help="A folder of coded lessons: TalkMoves', or your own.")],
    out: OutOption,
    hold_out: HoldOutOption = "",
    uptake: Annotated[Path | None, typer.Option(help="The uptake data set's CSV file.")] = None,
    bridge: Annotated[Path | None, typer.Option(help="The Bridge data set's train.json.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 8,
) -> None:
    """Train the speech-act detector."""
    from lessonlens.perception.training.corpus import build_corpus
    from lessonlens.perception.training.network import Recipe
    from lessonlens.perception.training.train import train_detector

    corpus = build_corpus(lessons, _listed(hold_out), uptake, bridge)
    say(json.dumps(train_detector(corpus, Recipe(epochs), out, CHECKPOINTS)["held_out"], indent=1))


def _listed(texts: str) -> list[str]:
    return [text.strip() for text in texts.split(",") if text.strip()]


@measure.command()
def questions(
    name: SetOption = "fresh",
    show: Annotated[bool, typer.Option("--show", help="Print each question that is not right.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the risk-coverage curve to this PNG file.")] = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    server: ServerOption = "auto",
) -> None:
    """Score the answers to a bundled question set."""
    from lessonlens.evaluators.accuracy import answer_all, plot_risk_coverage, summary
    from lessonlens.evaluators.question_sets import opened

    with opened(name, ModelSettings(model, base_url, server)) as (lens, asked):
        results = answer_all(lens, asked)
        if plot:
            plot_risk_coverage(lens, asked, plot)
    for result in results:
        if show and result.verdict != "right":
            answer = next(answer for answer, verdict in result.cases if verdict == result.verdict)
            got = answer.program or [reading.program for reading in answer.readings]
            say(f"{result.verdict}: {result.question.text}\n  want {result.question.program}")
            say(f"  got  {got} ({answer.reason or answer.support})")
    say(json.dumps(summary(results)))


@measure.command()
def saved() -> None:
    """Score fresh wordings of the rule library's questions."""
    from lessonlens.evaluators.saved_questions import score_saved_questions

    say(json.dumps(score_saved_questions()))


@measure.command()
def peer(
    name: SetOption = "fresh", every: Annotated[int, typer.Option(min=1, help="Take every Nth question.")] = 21
) -> None:
    """Score and time the built-in model beside few-shot text-to-SQL on SmolLM2-1.7B."""
    from lessonlens.evaluators.accuracy import answer_all, summary
    from lessonlens.evaluators.question_sets import WORST_FIRST, opened
    from lessonlens.evaluators.sql_peer import SqlPeer
    from lessonlens.runtime.progress import progress

    with opened(name) as (lens, asked):
        asked = asked[::every]
        say(f"LessonLens {json.dumps(summary(answer_all(lens, asked)))}")
        rival = SqlPeer([lens.facts(header.lesson) for header in lens.lessons()])
        results = [
            rival.answer(question, [lens.run(question.program, lesson) for lesson in question.lessons])
            for question in progress(asked, "Asking the peer")
        ]
    tally = Counter(min(verdicts, key=WORST_FIRST.index) for verdicts, _ in results)
    figures = {verdict: round(tally[verdict] / len(asked), 3) for verdict in reversed(WORST_FIRST)}
    say(f"Text-to-SQL {json.dumps(figures | {'median_seconds': round(statistics.median(s for _, s in results), 3)})}")


@measure.command()
def bases() -> None:
    """Compare base models, each trained for about three minutes."""
    import tempfile

    from lessonlens.agent.training.train import try_base

    for base, count in _BASES.items():
        with tempfile.TemporaryDirectory() as checkpoints:
            say(f"{base} {json.dumps(try_base(base, Path(checkpoints), count))}")


@measure.command()
def moves(
    lessons: Annotated[Path, typer.Argument(help="A folder of coded spreadsheets.")], hold_out: HoldOutOption = ""
) -> None:
    """Score the talk moves in the lessons that training keeps back, or with no --hold-out in all of them."""
    from lessonlens.evaluators.moves import score_moves
    from lessonlens.perception.training.corpus import coded_files, split

    say(json.dumps(score_moves(split(lessons, _listed(hold_out))[1] if hold_out else coded_files(lessons)), indent=1))


@measure.command()
def speed(lesson: Annotated[Path, typer.Argument(help="A spreadsheet with a sentence on each row.")]) -> None:
    """Time an import beside a base-size BERT that is called row by row."""
    from lessonlens.evaluators.moves import time_beside_peer

    say(json.dumps(time_beside_peer(lesson)))


@measure.command()
def transcripts(
    lessons: Annotated[Path | None, typer.Argument(help="A folder of coded lessons as text.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Print each answer that is not right.")] = False,
) -> None:
    """Score the answers about raw transcripts, by default the bundled ones."""
    from lessonlens.evaluators.transcripts import LESSONS, ask_transcripts, tally

    cases = list(ask_transcripts(sorted((lessons or LESSONS).glob("*.txt"))))
    for case in cases:
        if show and case.verdict != "right":
            say(f"{case.verdict}: {case.lesson}: {case.question} ({case.answer.support})")
            say(f"  want {case.gold.text.rpartition(': ')[2]}\n  got  {case.answer.text.rpartition(': ')[2]}")
    say(json.dumps(tally(cases), indent=1))


@measure.command()
def web(
    upload: Annotated[Path, typer.Argument(help="A long transcript to import meanwhile.")],
    clients: Annotated[int, typer.Option(min=1, max=100)] = 20,
) -> None:
    """Time many clients asking the HTTP API at once, during an import."""
    from lessonlens.evaluators.web_load import ask_during_import

    say(json.dumps(ask_during_import(upload, clients)))


@measure.command()
def recordings(
    media: Annotated[Path, typer.Argument(help="A folder of public media, laid out as docs/figures.md says.")],
    speech_model: SpeechModelOption = None,
) -> None:
    """Score the words, the voices and the people found in recordings, and a spoken example lesson."""
    from lessonlens.evaluators.recordings import measure_all
    from lessonlens.perception.audio.whisper import default_model

    for line in measure_all(media, speech_model or default_model()):
        say(line)


@measure.command()
def listening(
    recording: Path,
    minutes: Annotated[
        list[int] | None, typer.Option(min=1, help="Time a whole import of this length instead.")
    ] = None,
    speech_model: SpeechModelOption = None,
) -> None:
    """Time speech recognition beside faster-whisper."""
    from lessonlens.evaluators.recording_speed import beside_peer, whole_import
    from lessonlens.perception.audio.whisper import default_model

    model = speech_model or default_model()
    for length in minutes or []:
        say(f"{length} minutes {json.dumps(whole_import(recording, model, length))}")
    if not minutes:
        say(json.dumps(beside_peer(recording, model)))


@measure.command()
def speak(out: Annotated[Path, typer.Argument(help="The WAV file to write.")]) -> None:
    """Write the bilingual example lesson as a recording, by text-to-speech."""
    from lessonlens.evaluators import spoken_lesson

    spoken_lesson.speak(out)
