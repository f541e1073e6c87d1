"""Finds, in each lesson, the activity or the first mention that a window is measured from."""

from collections import defaultdict
from functools import cache, partial

import polars as pl

from lessonlens.dsl.bindings import Bindings, Meaning, SeveralMeanings, topic_label
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.lesson_set import Activity, LessonSet
from lessonlens.dsl.needs import unobserved
from lessonlens.linking.activities import matching_activities, names_an_activity, ordinal, subject_of
from lessonlens.schema.facts import COUNTS_FROM

_CERTAINTY_OF_A_SUBJECT = {"inside": 0.97, "elsewhere": 0.8}
_MOST_LABELS = 3
_Marks = dict[str, tuple[list[int], Meaning]]
"""By lesson."""


def bind_window(kind: Kind, text: str, bindings: Bindings) -> None:
    lessons, open_parts = bindings.lessons, set(bindings.open_parts())
    could_be_topic = kind is Kind.MARK and not names_an_activity(ordinal(text)[1])
    marks, unmatched = _activities(text, could_be_topic, bindings, open_parts)
    if unmatched and could_be_topic:
        wordless = lessons.lacking("words", ["turn"])
        bindings.leave_out({lesson: "it has no words" for lesson in unmatched if lesson in wordless}, "not_observed")
        marks |= _first_mentions(text, lessons, list(unmatched))
    elif unmatched:
        blind = unobserved("activity", lessons)
        bindings.leave_out({lesson: blind[lesson] for lesson in unmatched if lesson in blind}, "not_observed")
    missing = f"the teacher never mentions “{text}”, and " * could_be_topic + f"it has no activity called “{text}”"
    bindings.leave_out({one: missing + known for one, known in unmatched.items() if one not in marks}, "unknown_name")
    of_part = defaultdict(list)
    for lesson, (_, meaning) in marks.items():
        of_part[lessons.part_of[lesson]].append(meaning)
    bindings.meanings[kind.name, text] = {part: _together(meanings) for part, meanings in of_part.items()}
    bindings.found[kind.name, text] = pl.Series([row for rows, _ in marks.values() for row in rows], dtype=pl.UInt32)


def _together(meanings: list[Meaning]) -> Meaning:
    labels = list(dict.fromkeys(meaning.label for meaning in meanings))
    return Meaning(" or ".join(labels[:_MOST_LABELS]), min(meaning.certainty for meaning in meanings))


def _activities(text: str, could_be_topic: bool, bindings: Bindings, parts: set[int]) -> tuple[_Marks, dict[str, str]]:
    """And the lessons that have no such activity, with the ones that they do have."""
    lessons, (place, rest), subject_in = bindings.lessons, ordinal(text), cache(partial(subject_of, text))

    @cache
    def matching(names: tuple[str, ...]) -> tuple[list[str], float]:
        found = matching_activities(text, names, could_be_topic)
        return found if found[0] or not place else matching_activities(rest, names, False)

    marks, unmatched = _Marks(), {}
    for lesson in (lesson for lesson in lessons.ids if lessons.part_of[lesson] in parts):
        activities = lessons.activities.get(lesson, [])
        names = tuple(dict.fromkeys(activity.label for activity in activities if activity.counts))
        meanings, sureness = matching(names)
        if len(meanings) > 1 and text not in meanings:
            bindings.failed.setdefault(lessons.part_of[lesson], SeveralMeanings(text, meanings))
            continue
        meaning = text if text in meanings else next(iter(meanings), "")
        chosen = [activity for activity in activities if activity.label == meaning]
        detail = ""
        if chosen and place and not ordinal(meaning)[0]:
            chosen = [activity for activity in chosen if activity.counts][place - (place > 0) :][:1]
            detail = f" (number {place})" if place > 0 else " (the last)"
        elif chosen and (subject := subject_in(meaning)):
            chosen, sureness = _about(subject, chosen, lesson, lessons)
            detail = f" on {subject}"
        if chosen:
            marks[lesson] = [one.row for one in chosen], Meaning(f"the activity “{meaning}”{detail}", sureness)
        else:
            unmatched[lesson] = f" (its activities are: {', '.join(names)})" if names else ""
    return marks, unmatched


def _first_mentions(text: str, lessons: LessonSet, among: list[str]) -> _Marks:
    mentions, marks = lessons.topics.mentions(text), _Marks()
    by_teacher = (pl.col("role") == "teacher") & (pl.col("predicate") == "turn") & (pl.col("confidence") >= COUNTS_FROM)
    for which, order, label in (
        (by_teacher, "turn", "the teacher's first mention of"),
        (pl.col("predicate") == "board_text", "at", "the first board or slide to show"),
    ):
        rows = mentions.rows.filter(which, pl.col("lesson").is_in(among))
        firsts = rows.group_by("lesson", "part", maintain_order=True).agg(pl.col("row").sort_by(order).first())
        for lesson, part, row in firsts.iter_rows():
            guesses, heard = mentions.guesses_in(part), lessons.recognition[part] if order == "turn" else 1
            marks.setdefault(
                lesson, ([row], Meaning(f"{label} {topic_label(text, guesses)}", guesses.certainty * heard))
            )
    return marks


def _about(subject: str, activities: list[Activity], lesson: str, lessons: LessonSet) -> tuple[list[Activity], float]:
    """Which of a lesson's worked examples is "the fraction example": the one in which fractions come up soonest."""
    mentions = lessons.topics.mentions(subject)

    def times_by_lesson() -> dict[str, list[float]]:
        spoken = mentions.rows.filter(pl.col("predicate") == "turn").drop_nulls("at")
        return dict(spoken.group_by("lesson").agg(pl.col("at").sort()).iter_rows())

    times = lessons.remembered(("times", subject), times_by_lesson).get(lesson, [])
    counted = [activity for activity in activities if activity.counts]
    delays = {
        one: inside[0] - one.at
        for one in counted
        if one.at is not None and (inside := [time for time in times if one.at <= time < (one.until or 0)])
    }
    if delays:
        chosen = [activity for activity, delay in delays.items() if delay == min(delays.values())]
        return chosen, _CERTAINTY_OF_A_SUBJECT["inside"] * mentions.guesses_in(lessons.part_of[lesson]).certainty
    # The only example in a lesson on fractions is the fraction example, though it never says the word.
    return counted if len(counted) == 1 and times else [], _CERTAINTY_OF_A_SUBJECT["elsewhere"]
