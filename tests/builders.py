"""Small lessons for tests, written as scripts."""

import json

from lessonlens.agent.backends.interface import Candidate
from lessonlens.agent.card import UNFITTED
from lessonlens.schema.vocabulary import VOCABULARY

TOKEN = "test-token"
PEOPLE = [
    {"name": "Ms. Tanaka", "role": "teacher"},
    {"name": "Odile", "role": "student", "group": "Group 1"},
    {"name": "Will", "role": "student", "group": "Group 1"},
    {"name": "Renée", "role": "student", "group": "Group 2"},
    {"name": "Kwame", "role": "student", "group": "Group 2"},
]
OBSERVED = "turn open_question closed_question help_request explanation claim praise failed_attempt hand_raise activity"


def fact(predicate, who=None, start=None, end=None, **fields):
    family = VOCABULARY[predicate].family if predicate in VOCABULARY else "EVENT"
    provenance = {"detector": "test", "modality": "human"}
    base = {"family": family, "predicate": predicate, "args": [who] if who else [], "start": start, "end": end}
    return {**base, "confidence": 1.0, "provenance": provenance, **fields}


def lesson(script, extra=(), **header):
    """Each line of the script is speaker, start, end, text, and then its acts."""
    facts = list(extra)
    for turn, (who, start, end, text, *acts) in enumerate(script, 1):
        language = "es" if "entiendo" in text else "en"
        unnamed = {} if who else {"unnamed": "student"}
        facts.append(fact("turn", who, start, end, turn=turn, value=text, language=language, **unnamed))
        for act in acts:
            name, confidence = act if isinstance(act, tuple) else (act, 1.0)
            facts.append(fact(name, who, start, end, turn=turn, confidence=confidence, **unnamed))
    header = {"lesson": "small", "duration": 200, "people": PEOPLE, "observed": OBSERVED.split(), **header}
    return [header, *({"id": f"f{number}", **each} for number, each in enumerate(facts, 1))]


def write_facts(folder, lines):
    path = folder / f"{lines[0]['lesson']}.facts.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


SCRIPT = [
    ("Ms. Tanaka", 0, 10, "What do you notice about the shadows?", "open_question"),
    ("Odile", 13, 17, "They are longer.", "claim"),
    ("Ms. Tanaka", 17, 20, "Lovely noticing.", "praise"),
    ("Will", 30, 34, "No entiendo.", "help_request"),
    ("Ms. Tanaka", 60, 70, "Here is a sundial. Is it noon?", "closed_question"),
    ("Renée", 69, 73, "Um, it is nine.", "failed_attempt"),
    ("Odile", 75, 90, "It is noon because the shadow is short.", "explanation"),
    ("Renée", 100, 104, "Can you help me read sundials?", "help_request", "closed_question"),
    ("Ms. Tanaka", 105, 110, "Line it up with north."),
    ("Odile", 180, 182, "Done."),
]
EXTRA = [
    fact("activity", None, 0, 60, value="warm-up"),
    fact("activity", None, 60, 100, value="sundial example"),
    fact("activity", None, 100, 200, value="group work"),
    fact("hand_raise", "Kwame", 11, 12),
    fact("hand_raise", "Odile", 74, 75),
]
SMALL_LESSON = lesson(SCRIPT, EXTRA)


class Scripted:
    """A model that says what it is told to, one reply for each request."""

    calibration = UNFITTED
    name, is_remote = "scripted", False

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def write(self, task, failures):
        self.requests.append((task.text, list(failures)))
        reply = self.replies.pop(0)
        return [Candidate(*pair) for pair in ({reply: 0.99} if isinstance(reply, str) else reply).items()]
