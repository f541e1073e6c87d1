"""Resolves a program's strings, part by part. After this step they are only keys into tables."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import polars as pl

from lessonlens.dsl.bindings import Bindings, Meaning, SeveralMeanings, topic_label
from lessonlens.dsl.checker import Call, Literal
from lessonlens.dsl.declarations import Kind
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.marks import bind_window
from lessonlens.dsl.needs import unanswerable
from lessonlens.dsl.people import LABEL
from lessonlens.linking.activities import matching_activities
from lessonlens.linking.languages import language_of
from lessonlens.linking.names import TITLES, matching_groups, matching_names
from lessonlens.linking.words import words
from lessonlens.schema.answers import Deferral

_CERTAINTY_OF_A_SPELLING = 0.95
_CERTAINTY_OF_AN_ADDRESSEE = 0.85
_Present = tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]
"""A part's people, its adults and its groups."""


def bind(call: Call, lessons: LessonSet, is_spelled_right: Callable[[str], bool] = lambda name: False) -> Bindings:
    """A name that `is_spelled_right` is somebody's in another lesson, so is never taken for a like one here."""
    bindings = Bindings(lessons)
    bindings.leave_out(unanswerable(call, lessons), "not_observed")
    binders = {Kind.TOPIC: _bind_topic, Kind.LANGUAGE: _bind_language, Kind.VALUE: _bind_value}
    binders |= dict.fromkeys((Kind.ACTIVITY, Kind.MARK), bind_window)
    for kind, text in dict.fromkeys((literal.parameter, literal.written) for literal in call.literals()):
        if kind is Kind.NAME:
            _bind_name(text, call, bindings, is_spelled_right(text))
        elif isinstance(kind, Kind) and kind in binders and bindings.open_parts():
            binders[kind](kind, text, bindings)
    for number, step in enumerate(call.walk()):
        if step.operator_id == "after_time" and isinstance(time := step.arguments[1], Literal):
            over = lessons.lessons.filter(pl.col("duration") < time.value)["lesson"]
            bindings.leave_out(dict.fromkeys(over, f"it is shorter than {time.written}"), "unknown_name")
        if step.operator_id == "recipient":
            recorded = [part for name in step.type.predicates for part in lessons.vocabulary[name].recorded]
            guessed = lessons.facts.lazy().filter(pl.col("predicate").is_in(recorded), ~pl.col("addressed"))
            parts = guessed.select(lessons.part).unique().collect()["part"]
            bindings.meanings["ADDRESSEE", str(number)] = dict.fromkeys(parts, Meaning("", _CERTAINTY_OF_AN_ADDRESSEE))
    return bindings


def _present(lessons: LessonSet) -> list[_Present]:
    named = {"people": pl.col("person"), "adults": pl.col("person").filter(pl.col("role") != "student")}
    lists = lessons.people.group_by(lessons.part).agg(**named, groups=pl.col("group").drop_nulls())
    found = {part: [tuple(sorted(set(names))) for names in rest] for part, *rest in lists.iter_rows()}
    return [(*found.get(part, [(), (), ()]),) for part in range(len(lessons.parts))]  # type: ignore[misc]


@lru_cache(maxsize=64)
def _who(text: str, present: _Present, is_spelled_right: bool) -> Meaning | Deferral | SeveralMeanings | None:
    people, adults, groups = present
    could_be = adults if TITLES.intersection(words(text)[:1]) and text not in people else people
    # A label ends in "(class)" where two classes share the name.
    bare_groups = {group: group.partition(" (")[0] for group in groups}
    in_groups = matching_groups(text, set(bare_groups.values()))
    searches = (
        ("person", matching_names(text, could_be, near=False), 1.0),
        ("group", [text] if text in groups else [group for group in groups if bare_groups[group] in in_groups], 1.0),
        ("person", matching_names(text, could_be, near=not is_spelled_right), _CERTAINTY_OF_A_SPELLING),
    )
    column, meanings, certainty = next((search for search in searches if search[1]), searches[0])
    if len(meanings) > 1:
        return SeveralMeanings(text, meanings)
    if meanings:
        return Meaning(meanings[0], certainty, column)
    listed = ", ".join([*people[:30], *groups[:10]])
    text = f"There is nobody, and no group, called “{text}” here. The names are: {listed}."
    return Deferral("unknown_name", text) if people else None


def _bind_name(text: str, call: Call, bindings: Bindings, is_spelled_right: bool) -> None:
    lessons, meanings = bindings.lessons, dict[int, Meaning]()
    for part, present in enumerate(lessons.remembered("present", lambda: _present(lessons))):
        if isinstance(found := _who(text, present, is_spelled_right), Meaning):
            meanings[part] = found
        elif found:
            bindings.failed.setdefault(part, found)
    schema = pl.Schema({"part": pl.UInt32(), "label": LABEL, "column": pl.String()})
    meant = pl.DataFrame([(part, one.label, one.column) for part, one in meanings.items()], schema, orient="row")
    label = pl.when(pl.col("column") == "person").then("person").otherwise("group")
    members = lessons.people.with_columns(lessons.part).join(meant, on="part").filter(label == pl.col("label"))
    bindings.meanings["NAME", text], bindings.found["NAME", text] = meanings, members["member"]
    if meanings and any(step.operator_id == "by" and not step.negated and _names(step, text) for step in call.walk()):
        theirs = set(members["lesson"])
        absent = ((one, part) for one, part in lessons.part_of.items() if part in meanings and one not in theirs)
        bindings.leave_out({lesson: f"{meanings[part].label} is not in it" for lesson, part in absent}, "unknown_name")


def _names(step: Call, text: str) -> bool:
    whom = step.arguments[1]
    return isinstance(whom, Call) and whom.operator_id == "people_named" and next(whom.literals()).written == text


def _bind_topic(kind: Kind, text: str, bindings: Bindings) -> None:
    lessons, activities = bindings.lessons, defaultdict[int, set[str]](set)
    mentions = lessons.topics.mentions(text)
    mentioned_in = set(mentions.rows.filter(pl.col("predicate") != "activity")["part"].unique())
    for lesson, found in lessons.activities.items():
        if (part := lessons.part_of[lesson]) not in mentioned_in:
            activities[part] |= {activity.label for activity in found if activity.counts}
    is_an_activity = lru_cache(lambda names: matching_activities(text, names, could_be_topic=True)[1] == 1)
    deferral = Deferral(
        "unknown_name", f"Nobody mentions “{text}”, but it is an activity. Ask what happened during it."
    )
    meanings = bindings.meanings[kind.name, text] = {}
    for part in bindings.open_parts():
        guesses = mentions.guesses_in(part)
        meanings[part] = Meaning(topic_label(text, guesses), guesses.certainty * lessons.recognition[part])
        if is_an_activity(frozenset(activities.get(part, ()))):
            bindings.failed[part] = deferral
    in_turns = lessons.facts.select("row", "rank", "turn").join(mentions.rows, on=["rank", "turn"], how="semi")
    bindings.found[kind.name, text] = pl.concat([in_turns["row"], mentions.rows["row"]])


def _bind_value(kind: Kind, text: str, bindings: Bindings) -> None:
    bindings.pick(kind, text, pl.col("text").str.to_lowercase() == text.lower(), f"“{text}”")


def _bind_language(kind: Kind, text: str, bindings: Bindings) -> None:
    if language := language_of(text):
        bindings.pick(kind, text, pl.col("language") == language[0], language[1])
    else:
        unknown = Deferral("unknown_name", f"I don't know a language called “{text}”. Try its tag, such as “es”.")
        bindings.failed |= dict.fromkeys(bindings.open_parts(), unknown)
