"""What answers that rest on our video detectors can't say."""

from lessonlens.dsl.bindings import Bindings
from lessonlens.dsl.checker import Call
from lessonlens.dsl.declarations import Kind
from lessonlens.schema.vocabulary import POSTURES

MOST_SUPPORT = 0.7
CAVEAT = "This rests on postures in video, found by a detector whose accuracy is not measured; check the recording."
_HOW = "link them with `lessonlens recordings LESSON --seat NUMBER=NAME`"


def out_of_view(call: Call, reads: set[str], bindings: Bindings, about_everyone: bool) -> dict[str, str]:
    """Each lesson whose seats can't speak for the people in question, and why. Not seen is not "did not"."""
    lessons, reasons = bindings.lessons, {}
    names_people = any(step.type.key == "person" or step.operator_id == "who" for step in call.walk())
    for header in (header for header in lessons.headers if header.seating) if reads.intersection(POSTURES) else ():
        seated, meant = {seat.person for seat in header.seating}, bindings.understanding(lessons.part_of[header.lesson])
        missing = [
            row["person"]
            for row in lessons.people.filter(lesson=header.lesson, role="student").iter_rows(named=True)
            if row["key"] not in seated
            and (about_everyone or row["person"] in meant.named("person") or row["group"] in meant.named("group"))
        ]
        if seated == {None} and (names_people or call.type.kind is Kind.NAMES):
            reasons[header.lesson] = f"its seats have no names yet; {_HOW}"
        elif missing:
            reasons[header.lesson] = f"{missing[0]} has no seat in the video, so may have been out of view; {_HOW}"
    return reasons
