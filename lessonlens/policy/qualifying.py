"""What lowers an answer's support beyond the doubt in its facts, with the note that says so."""

from dataclasses import dataclass, field

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.policy import seen
from lessonlens.policy.cautions import WEAK
from lessonlens.policy.reasoning import Reasoner
from lessonlens.policy.withholding import Withheld
from lessonlens.policy.wording import listed
from lessonlens.rules.statements import Rule
from lessonlens.schema.answers import Derived
from lessonlens.schema.lessons import LessonHeader, Recording
from lessonlens.schema.vocabulary import POSTURES

_IF_SOME_ARE_WITHHELD = 0.65
_NEARLY_ALL = 0.9


@dataclass
class Qualifications:
    headers: list[LessonHeader]
    """Of the lessons that the answer covers."""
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

    def add_doubts(self, cited: pl.DataFrame, derived: list[Derived], reasoner: Reasoner) -> None:
        cautions = cited["caution"].drop_nulls().unique().sort().to_list()
        self.policies += dict.fromkeys("weak recognition" if caution == WEAK else "untested" for caution in cautions)
        said = {WEAK} if any("hard to hear" in note for note in self.notes) else set()
        if doubts := sorted({*cautions, *(doubt for fact in derived for doubt in fact.doubts)} - said):
            self.notes.append(f"For some of this, {'; and '.join(doubts)}.")
        # A derived fact's support already allows for this, as does the confidence of one that was hard to hear.
        if not derived and "untested" in self.policies:
            self.factor *= reasoner.policy.support.caution

    def add_unobserved(self, rules: list[Rule], lessons: LessonSet, reasoner: Reasoner) -> None:
        """What a rule would have taken into account, had anything looked for it."""
        library = reasoner.library
        optional = library.behind((rule.name for rule in rules), ("when", "also", "unless")) - library.rules.keys()
        recorded = {
            part for name in optional if name in lessons.vocabulary for part in lessons.vocabulary[name].recorded
        }
        if missing := sorted(name for name in recorded if any(name not in header.observed for header in self.headers)):
            what = listed([lessons.vocabulary[name].plural for name in missing])
            self.notes.append(f"Nothing was looking for {what}, which could change this.")
            self.most = min(self.most, reasoner.policy.support.caution)

    def add_recordings(self, reads: set[str], cited: pl.DataFrame) -> None:
        filmed = [header for header in self.headers if header.seating]
        if filmed and {*reads, *cited["predicate"]}.intersection(POSTURES):
            self.notes.append(seen.CAVEAT)
            self.most = min(self.most, seen.MOST_SUPPORT)
        if reads.intersection(POSTURES):
            shares = (_covered([r for r in h.recorded_with if r.seats], 0, h.duration or 0) for h in filmed)
            self._add_share(min(shares, default=1), "The video covers only {} of the lesson.")
        if reads - {*POSTURES, "board_text"}:
            self._add_share(min(map(_heard, self.headers)), "Only {} of the sound was turned into words.")

    def _add_share(self, share: float, note: str) -> None:
        if share < _NEARLY_ALL:
            self.notes.append(note.format(f"{share:.0%}"))
            self.factor *= share


def _heard(header: LessonHeader) -> float:
    """One recording gives the words, and another may run on beyond it."""
    with_sound = [recording for recording in header.recorded_with if recording.has_sound]
    if not (first := next((recording for recording in with_sound if recording.gives_the_times), None)):
        return 1
    return _covered([first], min(r.offset for r in with_sound), max(r.offset + r.duration for r in with_sound))


def _covered(recordings: list[Recording], start: float, end: float) -> float:
    seconds, reached = 0.0, start
    for recording in sorted(recordings, key=lambda recording: recording.offset):
        until = min(recording.offset + recording.duration, end)
        seconds, reached = seconds + max(until - max(recording.offset, reached), 0), max(reached, until)
    return seconds / (end - start) if end > start else 1
