"""All that the policy looks at besides a value. Many lessons share their circumstances, and are judged once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.fact_table import IS_TURN
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.withholding import Withheld
from lessonlens.schema.lessons import LessonHeader, Recording
from lessonlens.schema.vocabulary import POSTURES


class Sources(NamedTuple):
    """What the lessons behind an answer were made from."""

    lessons: int
    observed: frozenset[str]
    """In all of them."""
    has_roster: bool
    is_recorded: bool
    filmed: float | None
    """The least share of a lesson that its video covers."""
    heard: float
    unclear_turns: int


class Grounds(NamedTuple):
    """What an answer's evidence is like."""

    cautions: tuple[str, ...] = ()
    has_postures: bool = False
    rules: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


class Circumstances(NamedTuple):
    sources: Sources
    grounds: Grounds
    withheld: Withheld
    left_out: tuple[tuple[str, str], ...]
    names_nobody: bool
    unattributed: int
    against_absence: int
    unmarked: int


def sources(bindings: Bindings, reasoner: Reasoner) -> list[Sources | None]:
    """For each part, of the lessons that are not left out."""
    lessons = bindings.lessons
    unclear = lessons.remembered("unclear", lambda: _unclear(lessons, reasoner.policy.recognition.weak_below))
    if lessons.apart or not bindings.left_out:
        return lessons.remembered("sources", lambda: [_sources(headers, unclear) for headers in lessons.parts])
    kept = [header for header in lessons.headers if header.lesson not in bindings.left_out]
    return [_sources(kept, unclear) if kept else None]


def _unclear(lessons: LessonSet, below: float) -> Counter[str]:
    turns = lessons.stored.lazy().filter(IS_TURN, pl.col("kind_confidence") < below, pl.col("seconds") >= 1)
    return Counter(turns.select("lesson").collect()["lesson"])


def _sources(headers: Sequence[LessonHeader], unclear: Mapping[str, int]) -> Sources:
    filmed = (_covered([r for r in h.recorded_with if r.seats], 0, h.duration or 0) for h in headers if h.seating)
    return Sources(
        len(headers),
        frozenset(headers[0].observed).intersection(*(header.observed for header in headers)),
        all(header.everyone_listed for header in headers),
        any(header.recorded_with for header in headers),
        min(filmed, default=None),
        min(map(_heard, headers)),
        sum(unclear[header.lesson] for header in headers),
    )


def _heard(header: LessonHeader) -> float:
    """One recording gives the words, and another may run on beyond it."""
    with_sound = [recording for recording in header.recorded_with if recording.has_sound]
    if not (first := next((recording for recording in with_sound if recording.gives_the_times), None)):
        return 1
    return _covered([first], min(r.offset for r in with_sound), max(r.offset + r.duration for r in with_sound))


def _covered(recordings: list[Recording], start: float, end: float) -> float:
    seconds, reached = 0.0, start
    for recording in sorted(recordings, key=lambda recording: recording.offset):
        until = min(recording.offset + recording.duration, end)
        seconds, reached = seconds + max(until - max(recording.offset, reached), 0), max(reached, until)
    return seconds / (end - start) if end > start else 1


def grounds(cited: pl.DataFrame, stored: pl.DataFrame, reasoner: Reasoner) -> dict[int, Grounds]:
    """By part, from the rows that it cites and the stored ones under those."""
    facts, found = reasoner.lessons.facts, dict[int, Grounds]()
    is_filmed = reasoner.lessons.remembered("filmed", lambda: any(h.seating for h in reasoner.lessons.headers))
    if is_filmed or facts["caution"].count():
        rows = stored.explode("rows").drop_nulls()
        rows = rows.with_columns(facts.select("caution", "predicate")[rows["rows"]])
        marked = rows.group_by("part").agg(
            _distinct(pl.col("caution").cast(pl.String)), pl.col("predicate").is_in(POSTURES).any()
        )
        found = {part: Grounds(tuple(cautions), postures) for part, cautions, postures in marked.iter_rows()}
    if reasoner.chains.height:
        chains = cited.explode("rows").join(reasoner.chains, left_on="rows", right_on="row")
        for part, rules, doubts in (
            chains.group_by("part").agg(_distinct(pl.col("rules", "doubts").explode())).iter_rows()
        ):
            found[part] = found.get(part, Grounds())._replace(rules=tuple(rules), doubts=tuple(doubts))
    return found


def _distinct(texts: pl.Expr) -> pl.Expr:
    return texts.drop_nulls().unique().sort()
