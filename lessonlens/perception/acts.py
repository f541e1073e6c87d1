"""The speech acts that the detector marks, and what it reads for each sentence."""

from collections.abc import Iterator
from dataclasses import dataclass

from lessonlens.perception.turns import Sentence, Turn
from lessonlens.schema.vocabulary import QUESTIONS

NONE = "none"
HEADS = {
    "teacher_move": (
        NONE,
        "keeping_together",
        "inviting_peer_response",
        "restating",
        "revoicing",
        "press_for_accuracy",
        "press_for_reasoning",
    ),
    "student_move": (NONE, "peer_reference", "information_request", "claim", "explanation"),
    "question": (NONE, *QUESTIONS),
    "help": (NONE, "help_request"),
    "praise": (NONE, "praise"),
}
"""Each head picks one of its labels for a sentence."""
TEACHER_HEADS = ("teacher_move", "question", "praise")
STUDENT_HEADS = ("student_move", "question", "help")
_CONTEXT_WORDS = 20


@dataclass(frozen=True)
class Utterance:
    text: str
    by_teacher: bool
    context: str = ""

    @property
    def heads(self) -> tuple[str, ...]:
        return TEACHER_HEADS if self.by_teacher else STUDENT_HEADS

    @property
    def pair(self) -> tuple[str, str]:
        return f"{'Teacher' if self.by_teacher else 'Student'}: {self.text}", self.context


def utterances(turns: list[Turn]) -> Iterator[tuple[Turn, Sentence, Utterance]]:
    """Each sentence with the end of the turn before it: restating and revoicing can't be told without that."""
    for previous, turn in zip([None, *turns], turns, strict=False):
        by_teacher = turn.speaker.role == "teacher"
        context = ""
        if previous:
            role = "Teacher" if previous.speaker.role == "teacher" else "Student"
            context = f"{role}: {' '.join(previous.text.split()[-_CONTEXT_WORDS:])}"
        for index, sentence in enumerate(turn.sentences):
            yield turn, sentence, Utterance(sentence.text, by_teacher, context if index < 3 else "")
