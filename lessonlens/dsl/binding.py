"""Resolves a program's strings, lesson by lesson. After this step they are only keys into tables."""

from dataclasses import dataclass, field

import polars as pl

from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import TEXT_KINDS, Kind
from lessonlens.dsl.lesson_set import LANGUAGE, Activity, LessonSet
from lessonlens.dsl.needs import unanswerable, unobserved
from lessonlens.linking.activities import matching_activities, names_an_activity, ordinal, subject_of
from lessonlens.linking.languages import language_of
from lessonlens.linking.names import TITLES, matching_groups, matching_names
from lessonlens.linking.topics import Mentions
from lessonlens.linking.words import words
from lessonlens.schema.answers import Deferral, Reason
from lessonlens.schema.facts import COUNTS_FROM

_CERTAINTY_OF_A_SPELLING = 0.95
_CERTAINTY_OF_A_SUBJECT = {"inside": 0.97, "elsewhere": 0.8}
_CERTAINTY_OF_AN_ADDRESSEE = 0.85


class SeveralMeanings(Exception):  # an outcome, not a fault
    def __init__(self, text: str, meanings: list[str]) -> None:
        super().__init__(text)
        self.text, self.meanings = text, meanings


@dataclass
class Bindings:
    names: dict[str, tuple[str, str]] = field(default_factory=dict)
    found: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    labels: dict[tuple[str, str], str] = field(default_factory=dict)
    left_out: dict[str, tuple[Reason, str]] = field(default_factory=dict)
    certainty: float = 1.0
    """That the strings were understood as they were meant."""

    def leave_out(self, lessons: dict[str, str], reason: Reason) -> None:
        self.left_out = {lesson: (reason, why) for lesson, why in lessons.items()} | self.left_out


def bind(call: Call, lessons: LessonSet) -> Bindings:
    bindings = Bindings()
    bindings.leave_out(unanswerable(call, lessons), "not_observed")
    literals = dict.fromkeys((literal.parameter, literal.written) for literal in call.literals())
    for kind, text in literals:
        if kind is Kind.NAME:
            _bind_name(text, call, lessons, bindings)
        elif kind in TEXT_KINDS and isinstance(kind, Kind) and len(bindings.left_out) < len(lessons.headers):
            binders = {Kind.TOPIC: _bind_topic, Kind.LANGUAGE: _bind_language, Kind.VALUE: _bind_value}
            binder = binders.get(kind, _bind_window)
            bindings.found[kind.name, text], bindings.labels[kind.name, text] = binder(kind, text, lessons, bindings)
    for step in call.walk():
        if step.operator_id == "after_time" and isinstance(time := step.arguments[1], Literal):
            over = lessons.lessons.filter(pl.col("duration") < time.value)["lesson"]
            bindings.leave_out(dict.fromkeys(over, f"it is shorter than {time.written}"), "unknown_name")
        if step.operator_id == "recipient":
            recorded = [part for name in step.type.predicates for part in lessons.vocabulary[name].recorded]
            if not lessons.facts.filter(pl.col("predicate").is_in(recorded))["addressed"].all():
                bindings.certainty *= _CERTAINTY_OF_AN_ADDRESSEE
    return bindings


def _bind_name(text: str, call: Call, lessons: LessonSet, bindings: Bindings) -> None:
    people = lessons.people["person"].unique().sort().to_list()
    adults = lessons.people.filter(pl.col("role") != "student")["person"].unique().sort().to_list()
    could_be = adults if TITLES.intersection(words(text)[:1]) and text not in people else people
    groups = lessons.people["group"].drop_nulls().unique().sort().to_list()
    # A label ends in "(class)" where two classes share the name.
    bare_groups = {group: group.partition(" (")[0] for group in groups}
    in_groups = matching_groups(text, set(bare_groups.values()))
    searches = (
        ("person", matching_names(text, could_be, near=False), 1.0),
        ("group", [text] if text in groups else [group for group in groups if bare_groups[group] in in_groups], 1.0),
        ("person", matching_names(text, could_be), _CERTAINTY_OF_A_SPELLING),
    )
    column, meanings, certainty = next((search for search in searches if search[1]), searches[0])
    if len(meanings) > 1:
        raise SeveralMeanings(text, meanings)
    if not meanings:
        if not people:
            return
        listed = ", ".join([*people[:30], *groups[:10]])
        raise Deferral("unknown_name", f"There is nobody, and no group, called “{text}” here. The names are: {listed}.")
    bindings.names[text] = column, meanings[0]
    bindings.labels["NAME", text] = meanings[0]
    bindings.certainty *= certainty
    if any(step.operator_id == "by" and not step.negated and _names(step, text) for step in call.walk()):
        present = set(lessons.people.filter(pl.col(column) == pl.lit(meanings[0]))["lesson"])
        absent = [header.lesson for header in lessons.headers if header.lesson not in present]
        bindings.leave_out(dict.fromkeys(absent, f"{meanings[0]} is not in it"), "unknown_name")


def _names(step: Call, text: str) -> bool:
    whom = step.arguments[1]
    return isinstance(whom, Call) and whom.operator_id == "people_named" and next(whom.literals()).written == text


def _topic_label(text: str, mentions: Mentions) -> str:
    return " or ".join(f"“{form}”" for form in (text, *mentions.guesses))


def _bind_topic(kind: Kind, text: str, lessons: LessonSet, bindings: Bindings) -> tuple[list[int], str]:
    mentions = lessons.topics.mentions(text)
    activities = {activity.label for found in lessons.activities.values() for activity in found if activity.counts}
    only_as_an_activity = (mentions.rows["predicate"] == "activity").all()
    if only_as_an_activity and matching_activities(text, activities, could_be_topic=True)[1] == 1:
        raise Deferral("unknown_name", f"Nobody mentions “{text}”, but it is an activity. Ask what happened during it.")
    bindings.certainty *= mentions.certainty * lessons.recognition
    in_turns = lessons.facts.join(mentions.rows, on=["lesson", "turn"], how="semi")
    return [*in_turns["row"], *mentions.rows["row"]], _topic_label(text, mentions)


def _bind_value(kind: Kind, text: str, lessons: LessonSet, bindings: Bindings) -> tuple[list[int], str]:
    return lessons.facts.filter(pl.col("text").str.to_lowercase() == text.lower())["row"].to_list(), f"“{text}”"


def _bind_language(kind: Kind, text: str, lessons: LessonSet, bindings: Bindings) -> tuple[list[int], str]:
    language = language_of(text)
    if language is None:
        raise Deferral("unknown_name", f"I don't know a language called “{text}”. Try its tag, such as “es”.")
    spoken = lessons.facts.filter(language[0] == LANGUAGE)
    return spoken["row"].to_list(), language[1]


def _bind_window(kind: Kind, text: str, lessons: LessonSet, bindings: Bindings) -> tuple[list[int], str]:
    place, rest = ordinal(text)
    could_be_topic = kind is Kind.MARK and not names_an_activity(rest)
    rows: list[int] = []
    labels: dict[str, None] = {}
    certainty = 1.0
    unmatched: dict[str, str] = {}
    matches: dict[frozenset[str], tuple[list[str], float]] = {}
    for header in lessons.headers:
        activities = lessons.activities.get(header.lesson, [])
        names = list(dict.fromkeys(activity.label for activity in activities if activity.counts))
        if frozenset(names) not in matches:
            found = matching_activities(text, names, could_be_topic)
            matches[frozenset(names)] = found if found[0] or not place else matching_activities(rest, names, False)
        meanings, sureness = matches[frozenset(names)]
        if len(meanings) > 1 and text not in meanings:
            raise SeveralMeanings(text, meanings)
        meaning = text if text in meanings else next(iter(meanings), "")
        chosen = [activity for activity in activities if activity.label == meaning]
        detail = ""
        if chosen and place and not ordinal(meaning)[0]:
            chosen = [activity for activity in chosen if activity.counts][place - (place > 0) :][:1]
            detail = f" (number {place})" if place > 0 else " (the last)"
        elif chosen and (subject := subject_of(text, meaning)):
            chosen, sureness = _about(subject, chosen, header.lesson, lessons)
            detail = f" on {subject}"
        if chosen:
            rows += [activity.row for activity in chosen]
            labels[f"the activity “{meaning}”{detail}"] = None
            certainty = min(certainty, sureness)
        else:
            unmatched[header.lesson] = f" (its activities are: {', '.join(names)})" if names else ""
    if unmatched and could_be_topic:
        wordless = lessons.lacking.get(("words", "turn"), set()) & unmatched.keys()
        bindings.leave_out(dict.fromkeys(wordless, "it has no words"), "not_observed")
        mentions = lessons.topics.mentions(text)
        by_teacher = (pl.col("role") == "teacher") & (pl.col("predicate") == "turn")
        firsts = mentions.rows.filter(
            by_teacher, pl.col("confidence") >= COUNTS_FROM, pl.col("lesson").is_in(list(unmatched))
        )
        for lesson, row in firsts.group_by("lesson").agg(pl.col("row").sort_by("turn").first()).iter_rows():
            del unmatched[lesson]
            rows.append(row)
            labels[f"the teacher's first mention of {_topic_label(text, mentions)}"] = None
            certainty = min(certainty, mentions.certainty * lessons.recognition)
        shown = mentions.rows.filter(pl.col("predicate") == "board_text", pl.col("lesson").is_in(list(unmatched)))
        for lesson, row in shown.group_by("lesson").agg(pl.col("row").sort_by("at").first()).iter_rows():
            del unmatched[lesson]
            rows.append(row)
            labels[f"the first board or slide to show {_topic_label(text, mentions)}"] = None
            certainty = min(certainty, mentions.certainty)
    elif unmatched:
        blind = unobserved("activity", lessons)
        bindings.leave_out({lesson: blind[lesson] for lesson in unmatched if lesson in blind}, "not_observed")
    missing = f"the teacher never mentions “{text}”, and " * could_be_topic + f"it has no activity called “{text}”"
    bindings.leave_out({lesson: missing + known for lesson, known in unmatched.items()}, "unknown_name")
    bindings.certainty *= certainty
    return rows, " or ".join(list(labels)[:3]) or f"“{text}”"


def _about(subject: str, activities: list[Activity], lesson: str, lessons: LessonSet) -> tuple[list[Activity], float]:
    """Which of a lesson's worked examples is "the fraction example": the one in which fractions come up soonest."""
    mentions = lessons.topics.mentions(subject)
    times = mentions.rows.filter(pl.col("lesson") == lesson, pl.col("predicate") == "turn")["at"].drop_nulls().sort()
    counted = [activity for activity in activities if activity.counts]
    delays = {
        activity: inside[0] - activity.at
        for activity in counted
        if activity.at is not None
        and len(inside := times.filter(times.is_between(activity.at, activity.until, "left")))
    }
    if delays:
        chosen = [activity for activity, delay in delays.items() if delay == min(delays.values())]
        return chosen, _CERTAINTY_OF_A_SUBJECT["inside"] * mentions.certainty
    # The only example in a lesson on fractions is the fraction example, though it never says the word.
    return counted if len(counted) == 1 and len(times) else [], _CERTAINTY_OF_A_SUBJECT["elsewhere"]
