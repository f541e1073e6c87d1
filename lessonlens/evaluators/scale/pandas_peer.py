"""The codebook as a researcher's script would do it: pandas, in a loop over the lessons. It gives values alone."""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

import pandas as pd

_COLUMNS = ["predicate", "actor", "words", "start", "end", "turn", "last_turn", "text", "unnamed", "confidence"]


def _answers(facts: pd.DataFrame, roles: dict[str, str]) -> dict[str, Any]:
    def who(rows: pd.DataFrame) -> list[str]:
        return sorted(rows.person.dropna().unique())

    facts = facts[facts.confidence >= 0.5]
    facts = facts.assign(person=facts.actor, seconds=(facts.end - facts.start).round(6))
    facts = facts.assign(role=facts.person.map(roles).fillna(facts.unnamed), place=facts.start.fillna(facts.turn))
    turns, activities = facts[facts.predicate == "turn"], facts[facts.predicate == "activity"]
    activities = activities.assign(until=activities.end.fillna(activities.last_turn + 1).fillna(float("inf")))
    students, teacher = facts[facts.role == "student"], facts[facts.role == "teacher"]
    theirs, teaching = students[students.predicate == "turn"], turns.role == "teacher"
    asked = teacher[teacher.predicate.isin(["open_question", "closed_question"])]
    help_requests, explanations = (students[students.predicate == one] for one in ("help_request", "explanation"))
    listed = [name for name, role in roles.items() if role == "student"]
    spoke = theirs.groupby("person").seconds.agg(["size", "sum"]).reindex(listed, fill_value=0).round(6)
    words, gaps = turns.words, (turns.start.shift(-1) - turns.end).clip(lower=0)
    groups = activities[activities.text == "group work"].itertuples()
    return {
        "turns": len(turns),
        "student_turns": len(theirs),
        "talk_time": turns.seconds[teaching].sum() / (turns.seconds.sum() or 1),
        "talk_words": words[teaching].sum() / (words.sum() or 1),
        "speakers": theirs.person.nunique(),
        "silent": sorted(spoke.index[spoke["size"] == 0]),
        "talked_most": sorted(spoke.index[spoke["sum"] == spoke["sum"].max()]),
        "each_student": spoke["size"].to_dict(),
        "questions": len(asked),
        "open": (asked.predicate == "open_question").sum(),
        "wait": gaps[teaching & turns.text.str.endswith("?") & turns.turn.isin(asked.turn)].mean(),
        "help": who(help_requests),
        "help_after": who(
            help_requests[help_requests.place >= activities.until[activities.text == "worked example"].max()]
        ),
        "in_groups": sum(explanations.place.between(span.place, span.until, "left").sum() for span in groups),
        "praise": (teacher.predicate == "praise").sum(),
        "topic": theirs.text.str.contains(r"\bfraction(?:s|al)?\b", case=False).sum(),
        "turn_length": theirs.seconds.mean(),
        "hands": who(students[students.predicate == "hand_raise"]),
        "pressed": explanations.turn.isin(facts.turn[facts.predicate == "press_for_reasoning"] + 1).sum(),
        "early": (theirs.start < 600).sum(),
    }


def answer(archive: Path, out: Path) -> None:
    rows = []
    lessons = sqlite3.connect(archive / "catalogue.sqlite").execute("SELECT id, header ->> 'people', file FROM lessons")
    for lesson, people, file in lessons.fetchall():
        roles = {person["name"]: person["role"] for person in json.loads(people)}
        answers = _answers(pd.read_parquet(archive / "lessons" / file, columns=_COLUMNS), roles)
        rows += [(lesson, name, json.dumps({"value": value}, default=float)) for name, value in answers.items()]
    pd.DataFrame(rows, columns=["lesson", "id", "cell"]).to_parquet(out)


if __name__ == "__main__":
    answer(Path(sys.argv[1]), Path(sys.argv[2]))
