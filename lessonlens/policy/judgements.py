"""How somebody sounded is shown for the class, with no names. With a name it is an alert."""

from typing import Any

from lessonlens.dsl.checker import Call
from lessonlens.dsl.needs import columns_read
from lessonlens.dsl.syntax import Program, Word
from lessonlens.rules.loading import Library
from lessonlens.schema.answers import Answer, Deferral
from lessonlens.schema.vocabulary import SOUNDS

_ALERTS = dict(zip(SOUNDS, ("boredom", "confusion", "engagement", "frustration", "happiness"), strict=True))
MOST_SUPPORT = 0.75
CAVEAT = "This is how a classifier reads the words, and not how anyone felt; check the quotes."
NOT_AN_ALERT = Deferral("policy", "That would say how a named student sounded, so its rule has to be an `alert`.")


def judges(call: Call, library: Library) -> bool:
    """Whether it reaches a judgement that has passed neither the alert policy nor a teacher."""

    def reaches(name: str) -> bool:
        if (rule := library.rules.get(name)) is None:
            return name in SOUNDS
        is_guarded = rule.of("alert") or rule.is_recommendation
        return not is_guarded and any(judges(library.calls[name, clause], library) for clause in rule.clauses)

    return any(map(reaches, call.predicates()))


def tells_people_apart(call: Call, library: Library) -> bool:
    unguarded = (rule for rule in library.needed(call.predicates()) if not (rule.of("alert") or rule.is_recommendation))
    clauses = [library.calls[rule.name, clause] for rule in unguarded for clause in rule.clauses]
    names_somebody = any(step.operator_id == "people_named" for clause in clauses for step in clause.walk())
    return names_somebody or "person" in columns_read(call)


def through_alerts(program: Program) -> Program:
    def changed(node: Any) -> Any:
        return Word(f"student_{_ALERTS[node.name]}") if isinstance(node, Word) and node.name in _ALERTS else node

    return program.rewritten(changed)


def nameless(answer: Answer) -> Answer:
    for quote in (*answer.evidence, *answer.near_misses, *(quote for idea in answer.ideas for quote in idea.quotes)):
        quote.speaker = None
    for derived in answer.derived:
        derived.person = None
    return answer
