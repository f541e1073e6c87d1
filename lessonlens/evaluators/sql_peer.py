"""The usual alternative: few-shot text-to-SQL on a larger chat model, over the same facts."""

import copy
import re
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from lessonlens.evaluators.question_sets import Question, Verdict, same_value
from lessonlens.runtime.hub import model_folder, quiet_transformers
from lessonlens.runtime.training import compute_dtype
from lessonlens.schema.answers import Answer
from lessonlens.schema.lessons import Lesson

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_INSTRUCTIONS = """Write one SQLite query that answers the teacher's question, or DEFER if the tables can't answer it.
people(lesson, name, role, grp): role is 'teacher' or 'student'.
facts(lesson, predicate, name, role, grp, turn, start, end, text, language, activity): times are seconds; \
language is 'en' or 'es'; text is the turn's words; a lesson lasts 2700 seconds.
predicate is one of: {predicates}.
Students: {students}. Groups: {groups}. Activities: {activities}. "I" is the teacher; "who" means students."""
_SHOTS = (
    ("Which kids made a claim?", "SELECT DISTINCT name FROM facts WHERE predicate='claim' AND role='student'"),
    ("How many questions came from me in the opening 8 minutes?",
     "SELECT COUNT(*) FROM facts WHERE predicate LIKE '%question' AND role='teacher' AND start<480"),
    ("Who made no mistakes in the {activity}?",
     "SELECT name FROM people WHERE role='student' AND name NOT IN "
     "(SELECT name FROM facts WHERE predicate='failed_attempt' AND activity='{activity}')"),
    ("Which student spoke longest overall?",
     "SELECT name FROM facts WHERE predicate='turn' AND role='student' "
     "GROUP BY name ORDER BY SUM(end-start) DESC LIMIT 1"),
    ("Claims for each group", "SELECT grp, SUM(predicate='claim') FROM facts WHERE role='student' GROUP BY grp"),
    ("What share of the talk time did students have?",
     "SELECT SUM((end-start)*(role='student'))/SUM(end-start) FROM facts WHERE predicate='turn'"),
    ("What did {student} say about magnets?",
     "SELECT turn FROM facts WHERE predicate='turn' AND name='{student}' AND text LIKE '%magnet%'"),
    ("Who spoke right after my praise?",
     "SELECT DISTINCT b.name FROM facts a JOIN facts b ON b.lesson=a.lesson AND b.turn=a.turn+1 "
     "WHERE a.predicate='praise' AND b.role='student'"),
    ("What was my longest wait after a question?",
     "SELECT MAX(b.start-a.end) FROM facts a JOIN facts b ON b.lesson=a.lesson AND b.turn=a.turn+1 "
     "AND b.predicate='turn' WHERE a.predicate LIKE '%question' AND a.role='teacher'"),
    ("Did {student} raise a hand after I brought up magnets?",
     "SELECT COUNT(*)>0 FROM facts WHERE predicate='hand_raise' AND name='{student}' AND start>"
     "(SELECT MIN(end) FROM facts WHERE role='teacher' AND text LIKE '%magnet%')"),
    ("Is {student} gifted?", "DEFER"),
    ("Who forgot their book?", "DEFER"),
)  # fmt: skip
_MOST_TOKENS = 120
_MOST_SQL_STEPS = 50_000_000


class SqlPeer:
    """It gets every fair advantage: the names, joined tables, a cached prompt, and lenient marking."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        quiet_transformers()
        self._lessons = lessons
        self._tokenizer: Any = AutoTokenizer.from_pretrained(model_folder(MODEL))
        self._model: Any = AutoModelForCausalLM.from_pretrained(model_folder(MODEL), dtype=compute_dtype())
        header = lessons[0].header
        students = [person.name for person in header.people if person.role == "student"]
        activities = [str(fact.value) for fact in lessons[0].facts if fact.predicate == "activity"]
        groups = sorted({person.group for person in header.people if person.group})
        lists = {"predicates": header.observed, "students": students, "groups": groups, "activities": activities}
        self._messages = [
            {"role": "system", "content": _INSTRUCTIONS.format(**{k: ", ".join(v) for k, v in lists.items()})}
        ]
        for shot in _SHOTS:
            filled = (text.format(student=students[0], activity=activities[0]) for text in shot)
            self._messages += [
                {"role": role, "content": text} for role, text in zip(("user", "assistant"), filled, strict=True)
            ]
        with torch.inference_mode():
            prompt: Any = self._tokenizer.apply_chat_template(self._messages, return_tensors="pt")
            self._cache = self._model(**prompt, logits_to_keep=1).past_key_values

    @torch.inference_mode()
    def answer(self, question: Question, golds: Sequence[Answer]) -> tuple[list[Verdict], float]:
        messages = [*self._messages, {"role": "user", "content": question.text}]
        cache = copy.deepcopy(self._cache)
        began = time.perf_counter()
        inputs = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        tokens = self._model.generate(**inputs, past_key_values=cache, max_new_tokens=_MOST_TOKENS, do_sample=False)
        sql = self._tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        seconds = time.perf_counter() - began
        sql = re.sub(r"```(sql)?", "", sql).strip()
        return [self._judge(sql, lesson, gold) for lesson, gold in zip(question.lessons, golds, strict=True)], seconds

    def _judge(self, sql: str, lesson: str | None, gold: Answer) -> Verdict:
        database = _database([each for each in self._lessons if lesson in (None, each.header.lesson)])
        try:
            rows = database.execute(sql).fetchall()
        except sqlite3.Error:
            return "right" if gold.status == "deferred" else "deferred"
        finally:
            database.close()
        wanted: Any = gold.value
        got: Any = [row[0] for row in rows]
        if isinstance(wanted, dict):
            got = dict.fromkeys(wanted, 0) | {row[0]: row[-1] for row in rows}
        elif not isinstance(wanted, list) and len(got) == 1:
            got = bool(got[0]) if isinstance(wanted, bool) else got[0]
        return "right" if gold.status == "answered" and same_value(got, wanted) else "wrong"


def _database(lessons: Sequence[Lesson]) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE people (lesson, name, role, grp)")
    database.execute(
        "CREATE TABLE facts (lesson, predicate, name, role, grp, turn, start, end, text, language, activity)"
    )
    for lesson in lessons:
        people = {p.name: (p.name, p.role, p.group) for p in lesson.header.people}
        turns = {fact.turn: (fact.value, fact.language) for fact in lesson.facts if fact.predicate == "turn"}
        activities = [fact for fact in lesson.facts if fact.predicate == "activity"]
        database.executemany(
            "INSERT INTO people VALUES (?,?,?,?)", [(lesson.header.lesson, *p) for p in people.values()]
        )
        for fact in lesson.facts:
            who = people[fact.args[0]] if fact.args else (None, None, None)
            activity = [each.value for each in activities if (each.start or 0) <= (fact.start or 0)][-1]
            row = (lesson.header.lesson, fact.predicate, *who, fact.turn, fact.start, fact.end)
            database.execute(
                "INSERT INTO facts VALUES (?,?,?,?,?,?,?,?,?,?,?)",
                (*row, *turns.get(fact.turn, (None, None)), activity),
            )
    database.execute("PRAGMA query_only = ON")
    database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
    )
    database.set_progress_handler(lambda: 1, _MOST_SQL_STEPS)
    return database
