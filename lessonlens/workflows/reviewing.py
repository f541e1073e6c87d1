"""The step in which a teacher confirms or dismisses each suggestion about a student."""

from dataclasses import dataclass

import polars as pl

from lessonlens.archive.records import Event, Records
from lessonlens.linking.names import matching_names
from lessonlens.policy.evidence import evidence
from lessonlens.policy.reasoning import WAITING
from lessonlens.schema.answers import Evidence
from lessonlens.schema.errors import InputError
from lessonlens.workflows.api import LessonLens


@dataclass(frozen=True)
class Suggestion:
    rule: str
    meaning: str
    person: str
    moments: list[Evidence]
    confirmed: bool | None


def suggestions(lens: LessonLens, lesson: str) -> list[Suggestion]:
    """One that rests on an alert is here only if the policy let that alert through."""
    reasoner, decided = lens.asker.reasoner(lesson, as_decided=False), Records(lens.archive).decisions([lesson])
    rules = [rule for rule in reasoner.library.rules.values() if rule.is_recommendation]
    lessons = reasoner.derive(rule.name for rule in rules)
    keys = dict(lessons.people.select("person", "key").iter_rows())
    return [
        Suggestion(
            rule.name, rule.meaning, person, evidence(rows, lessons), decided.get((lesson, rule.version, keys[person]))
        )
        for rule in rules
        for person, rows in reasoner.withheld[rule.name]
        .filter(withheld=WAITING)
        .group_by("person")
        .agg(pl.col("facts").explode().unique().sort())
        .sort("person")
        .iter_rows()
    ]


def decide(lens: LessonLens, lesson: str, person: str, confirmed: bool | None, rule: str | None = None) -> None:
    """None takes a decision back."""
    offered = [one for one in suggestions(lens, lesson) if rule in (None, one.rule)]
    if len(meant := matching_names(person, {one.person for one in offered}, near=False)) != 1:
        raise InputError(f"{person!r} does not pick out one of the students whom this lesson's suggestions are about")
    key = lens.asker.reasoner(lesson).lessons.people.filter(person=meant[0])["key"].item()
    records, word = Records(lens.archive), {True: "confirmed", False: "dismissed", None: "taken back"}[confirmed]
    for one in (one for one in offered if one.person == meant[0]):
        records.decide(lesson, lens.asker.library.rules[one.rule].version, key, confirmed)
        records.log(Event("review", lesson, one.person, one.rule, decision=word))
