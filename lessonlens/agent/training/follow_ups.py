"""Follow-ups for training: a short phrase, and what it does to the program before it."""

import re

from lessonlens.agent.training.templates import PEOPLE, Filler, bank
from lessonlens.dsl.checker import check
from lessonlens.dsl.syntax import Program, ProgramError, parse
from lessonlens.schema.vocabulary import VOCABULARY

_WINDOW = r' \| (?:not )?(?:during|after|before|final) (?:"[^"]*"|\d+ \w+)'
_SUBJECT = r' \| by (?:"[^"]*"|students|teacher)'
_ENDING = re.compile(
    r" \| (?:who|who_not|count|any|none|per|which|when|total|average|median|maximum|minimum|lesson_count)\b.*"
)
_STUDENT_ACT = re.compile(r"^(turn|question|help_request|hand_raise|explanation|claim|peer_reference|failed_attempt)\b")


def follow_up(previous: Program, filler: Filler) -> tuple[str, Program] | None:
    text = str(previous)
    if text.startswith("defer") or text.count("(") > 1 or "of_which" in text:
        return None
    when, window = filler.phrase("windows").split(" => ")
    edits = _edits(text, window)
    kind = filler.chance.choices(list(edits), [3 if k in ("window", "person", "show") else 1 for k in edits])[0]
    phrase = filler.chance.choice(bank("follow_ups")[filler.language][kind]).replace("{when}", when)
    filler.compound_acts = False
    question = filler.question(phrase)
    try:
        program = parse(filler.program(edits[kind]))
        check(program, VOCABULARY)
    except ProgramError:
        return None
    return (question, program) if program != previous else None


def _edits(text: str, window: str) -> dict[str, str]:
    """For each kind of follow-up that makes sense here, the program that it asks for."""
    found = _ENDING.search(text)
    facts, ending = (text[: found.start()], found[0]) if found else (text, "")
    source, _, _ = facts.partition(" | ")

    def added(stage: str, to: str) -> str:
        head, union, rest = re.fullmatch(r"(\w+)((?: \| or \w+)?)(.*)", to).groups()  # type: ignore[union-attr]
        return f"{head}{union} | {stage}{rest}"

    if source not in VOCABULARY or "(" in ending:
        return {"show": facts} if source in VOCABULARY else {"show": text}
    unwindowed = re.sub(_WINDOW, "", facts)
    edits = {"window": added(window, unwindowed) + ending, "show": facts}
    if unwindowed != facts:
        edits["whole"] = unwindowed + ending
    edits["per_activity"], edits["per_lesson"] = (
        f"{facts} | per {split}{_figure(ending)}" for split in ("activity", "lesson")
    )
    edits["count"] = f"{text} | count" if re.search(r"who(_not)?$|having \w+ \d+$", ending) else f"{facts} | count"
    if re.search(r"\| (most|top \d+)$", ending):
        edits["least"] = facts + ending.replace("most", "least").replace("top", "bottom")
    if re.search(r"\| (least|bottom \d+)$", ending):
        edits["most"] = facts + ending.replace("least", "most").replace("bottom", "top")
    if re.search(r"who(_not)?$|having \w+ \d+$", ending) and "per " not in ending.replace("per student", ""):
        edits["which_of_them"] = f"{text} | and {{s}}"
    if len(re.findall(r'by "(?:' + "|".join(PEOPLE) + ')"', text)) == 1 and "not by" not in text:
        subject = re.findall(r' \| by "\w+"', text)[0]
        for kind, result in (("his_count", " | count"), ("his_any", " | any"), ("his_moments", "")):
            edits[kind] = f"{{s}}{subject}{result}"
    if not _STUDENT_ACT.match(text) or "(" in facts:
        return edits
    anyone = re.sub(_SUBJECT, "", facts)
    # For one person, a list of names becomes yes or no, and a table becomes their own figure.
    own = " | any" if "who" in ending else _figure(ending) if re.search("per (student|group)", ending) else ending
    edits["person"] = added('by "{P}"', anyone) + own
    edits["group"] = added('by "{G}"', anyone) + (own if "per group" in ending else ending)
    edits["students"] = added("by students", anyone) + ending
    edits["topic"] = added('about "{T}"', re.sub(r' \| about "[^"]*"', "", facts)) + ending
    if source in ("turn", "question"):
        edits["teacher"] = added("by teacher", anyone) + own
    if "by teacher" not in facts:
        students = facts if " | by " in facts else added("by students", facts)
        edits["act"] = _STUDENT_ACT.sub("{s}", re.sub(r" \| or \w+", "", text))
        edits["per_student"], edits["per_group"] = (
            f"{anyone} | per {s}{_figure(ending)}" for s in ("student", "group")
        )
        edits.setdefault("most", f"{anyone} | per student{_figure(ending)} | most")
        edits.setdefault("least", f"{anyone} | per student{_figure(ending)} | least")
        edits["who"] = students + (" | who_not" if "who_not" in ending else " | who")
        if "who_not" not in ending:
            edits["who_not"] = f"{students} | who_not"
    return edits


def _figure(ending: str) -> str:
    measure = re.search(r" \| (total|average|median|maximum|minimum) \w+", ending)
    return measure[0] if measure else " | count"
