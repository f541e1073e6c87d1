"""What lowers an answer's support beyond the doubt in its facts, with the note that says so."""

from dataclasses import dataclass, field

from lessonlens.dsl.checker import Call
from lessonlens.dsl.declarations import Kind
from lessonlens.policy import judgements, seen
from lessonlens.policy.cautions import WEAK
from lessonlens.policy.caveats import caveats
from lessonlens.policy.circumstances import Circumstances, Grounds, Sources
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.withholding import Withheld, speaks_of_absence
from lessonlens.policy.wording import listed
from lessonlens.rules.statements import Rule
from lessonlens.schema.answers import Deferral
from lessonlens.schema.vocabulary import POSTURES, SOUNDS

_IF_SOME_ARE_WITHHELD = 0.65
_NEARLY_ALL = 0.9


def qualified(
    call: Call, rules: list[Rule], reads: set[str], reads_words: bool, reasoner: Reasoner, given: Circumstances
) -> "Qualifications | Deferral":
    guarded = {rule.name for rule in rules if rule.of("alert") or rule.is_recommendation}
    # With some out of reach, a list of those who have one is only short. A zero or a "who didn't" would be wrong.
    if given.withheld.notes and (speaks_of_absence(call) or guarded.isdisjoint(given.grounds.rules)):
        return given.withheld.deferral()
    if given.sources.is_recorded and call.type.kind is Kind.NAMES and given.names_nobody and given.unattributed:
        return Deferral("not_observed", "It happened, but at a seat or in a voice that has no name.")
    counts_people = any(step.operator_id in ("headcount", "who") for step in call.walk())
    if call.type.kind is Kind.NUMBER and counts_people and given.names_nobody and given.unattributed:
        return Deferral("not_observed", "It happened, but the students are not named, so they can't be counted.")
    try:
        found = Qualifications(caveats(call, reads_words, given, reasoner.lessons.vocabulary))
    except Deferral as deferral:
        return deferral
    found.add_withheld(given.withheld, rules, reasoner)
    found.add_recordings(reads, given.sources, given.grounds)
    if reads.intersection(SOUNDS):
        found.notes.append(judgements.CAVEAT)
        found.most = min(found.most, judgements.MOST_SUPPORT)
    found.add_doubts(given.grounds, reasoner)
    found.add_unobserved(rules, given.sources, reasoner)
    return found


@dataclass
class Qualifications:
    notes: list[str] = field(default_factory=list)
    policies: list[str] = field(default_factory=list)
    factor: float = 1.0
    most: float = 1.0

    def support(self, unqualified: float) -> float:
        return min(unqualified * self.factor, self.most)

    def add_withheld(self, held: Withheld, rules: list[Rule], reasoner: Reasoner) -> None:
        self.notes += held.notes
        self.policies += ["alert withheld"] * bool(held.reasons) + ["confirmation"] * bool(held.waiting)
        self.most = min(self.most, _IF_SOME_ARE_WITHHELD if held.reasons else 1)
        if reasoner.policy.alerts.never and any(rule.of("alert") for rule in rules):
            self.notes.append("The school's policy raises no alert under some conditions.")

    def add_doubts(self, grounds: Grounds, reasoner: Reasoner) -> None:
        self.policies += dict.fromkeys("weak recognition" if one == WEAK else "untested" for one in grounds.cautions)
        said = {WEAK} if any("hard to hear" in note for note in self.notes) else set()
        if doubts := sorted({*grounds.cautions, *grounds.doubts} - said):
            self.notes.append(f"For some of this, {'; and '.join(doubts)}.")
        # A derived fact's support already allows for this, as does the confidence of one that was hard to hear.
        if not grounds.rules and "untested" in self.policies:
            self.factor *= reasoner.policy.support.caution

    def add_unobserved(self, rules: list[Rule], sources: Sources, reasoner: Reasoner) -> None:
        """What a rule would have taken into account, had anything looked for it."""
        library, vocabulary = reasoner.library, reasoner.lessons.vocabulary
        optional = library.behind((rule.name for rule in rules), ("when", "also", "unless")) - library.rules.keys()
        recorded = {part for name in optional if name in vocabulary for part in vocabulary[name].recorded}
        if missing := sorted(recorded - sources.observed):
            what = listed([vocabulary[name].plural for name in missing])
            self.notes.append(f"Nothing was looking for {what}, which could change this.")
            self.most = min(self.most, reasoner.policy.support.caution)

    def add_recordings(self, reads: set[str], sources: Sources, grounds: Grounds) -> None:
        if sources.filmed is not None and (grounds.has_postures or reads.intersection(POSTURES)):
            self.notes.append(seen.CAVEAT)
            self.most = min(self.most, seen.MOST_SUPPORT)
        if sources.filmed is not None and reads.intersection(POSTURES):
            self._add_share(sources.filmed, "The video covers only {} of the lesson.")
        if reads - {*POSTURES, "board_text"}:
            self._add_share(sources.heard, "Only {} of the sound was turned into words.")

    def _add_share(self, share: float, note: str) -> None:
        if share < _NEARLY_ALL:
            self.notes.append(note.format(f"{share:.0%}"))
            self.factor *= share
