"""Fact files: a header line, then a fact on each line."""

import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from lessonlens.linking.words import fold
from lessonlens.perception.readers.files import read_text
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.facts import HIDDEN, Fact
from lessonlens.schema.lessons import Lesson, LessonHeader, Person
from lessonlens.schema.vocabulary import VOCABULARY

Model = TypeVar("Model", bound=BaseModel)


def read_header(path: Path) -> LessonHeader:
    before, line = re.match(r"(\s*)(.*)", read_text(path)).groups()  # type: ignore[union-attr]
    if not line:
        raise InputError(f"{path}: the file is empty")
    number = before.count("\n") + 1
    return _parsed(LessonHeader, f"{path}, line {number}", line)


def read_fact_file(path: Path) -> Lesson:
    lines = [(f"{path}, line {n}", line) for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    header = read_header(path)
    listed = bool(header.people)
    people = {person.key for person in header.people}
    spellings = {fold(key): key for key in people}
    if any(person.role == "teacher" for person in header.people):
        for person in header.people:
            person.role = person.role if "role" in person.model_fields_set else "student"
    facts: dict[str, Fact] = {}
    turns: set[int | None] = set()
    for where, line in lines[1:]:
        fact = _parsed(Fact, where, line)
        if fact.id in facts:
            raise InputError(f"{where}: the id {fact.id!r} is used twice")
        if fact.predicate in VOCABULARY and VOCABULARY[fact.predicate].made_of:
            raise InputError(f"{where}: {fact.predicate!r} is computed from other facts, and can't be recorded")
        if fact.predicate == "turn":
            if fact.turn in turns:
                raise InputError(f"{where}: there are two turns numbered {fact.turn}")
            turns.add(fact.turn)
        fact.args = [arg if arg in people else spellings.get(fold(arg), arg) for arg in fact.args]
        if fact.args and fact.family not in ("CONTEXT", "POLICY") and fact.args[0] not in (*people, *HIDDEN):
            if listed and fact.family == "UTTER":
                raise InputError(f"{where}: {fact.args[0]!r} is not among the `people` on the first line")
            if not listed:
                people.add(fact.args[0])
                header.people.append(Person(name=fact.args[0]))
        facts[fact.id] = fact
    header.everyone_listed &= listed
    if not header.observed:
        header.observed = sorted({fact.predicate for fact in facts.values()})
    return Lesson(header, list(facts.values()))


def _parsed(model: type[Model], where: str, line: str) -> Model:
    try:
        return model.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from error
