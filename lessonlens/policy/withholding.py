"""What a program is told about the alerts and recommendations that it could not reach."""

from collections import defaultdict
from typing import NamedTuple

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.policy.alerts import ONE_SOURCE
from lessonlens.policy.reasoning import WAITING, Reasoner
from lessonlens.rules.statements import Rule
from lessonlens.schema.answers import Deferral

_OF_ABSENCE = ("who_not", "but_not", "no_facts", "no_names", "per", "for_each")
_HOW = "confirm or dismiss them with `lessonlens review LESSON`"


class Withheld(NamedTuple):
    reasons: tuple[str, ...] = ()
    waiting: int = 0
    """Students."""

    @property
    def notes(self) -> list[str]:
        notes = [f"Some possible alerts are withheld: {'; or '.join(self.reasons)}."] * bool(self.reasons)
        waiting = f"Suggestions about students wait for a teacher ({self.waiting}); {_HOW}."
        return notes + [waiting] * bool(self.waiting)

    def deferral(self) -> Deferral:
        second = ["A second source, such as video or an observer's coding, would have to agree."]
        needs_one = ONE_SOURCE in self.reasons
        return Deferral(
            "policy" if self.waiting or needs_one else "low_support", " ".join(self.notes + second * needs_one)
        )


def speaks_of_absence(call: Call) -> bool:
    return any(step.negated or step.operator_id in _OF_ABSENCE for step in call.walk())


def withheld(rules: list[Rule], bindings: Bindings, reasoner: Reasoner) -> dict[int, Withheld]:
    """By part, and about anyone: to say whose they are would be to raise them."""
    found = defaultdict(set)
    for rule in rules:
        for row in reasoner.withheld[rule.name].select("lesson", "person", "withheld").unique().iter_rows():
            if row[0] not in bindings.left_out:
                found[bindings.lessons.part_of[row[0]]].add(row)
    return {
        part: Withheld(tuple(sorted({why for *_, why in rows} - {WAITING})), sum(why == WAITING for *_, why in rows))
        for part, rows in found.items()
    }
