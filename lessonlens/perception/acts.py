"""What the detector marks in a sentence. docs/coding.md defines each label."""

from dataclasses import dataclass

NONE = "none"
ACTIVITY_KINDS = (
    "warm-up",
    "review",
    "instruction",
    "example",
    "pairs",
    "groups",
    "independent",
    "experiment",
    "discussion",
    "quiz",
    "exit",
    "wrap-up",
)


@dataclass(frozen=True)
class Head:
    """One choice that is made for each sentence."""

    role: str | None
    """Whose sentences it is about; None for anyone's."""
    codes: dict[str, str]
    """From each code in a coded lesson to its label."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (NONE, *self.codes.values())


HEADS = {
    "teacher_move": Head(
        "teacher",
        {
            "together": "keeping_together",
            "relate": "inviting_peer_response",
            "restate": "restating",
            "revoice": "revoicing",
            "accuracy": "press_for_accuracy",
            "reasoning": "press_for_reasoning",
        },
    ),
    "student_move": Head(
        "student", {"peer": "peer_reference", "ask": "information_request", "claim": "claim", "explain": "explanation"}
    ),
    "question": Head(None, {"open": "open_question", "closed": "closed_question"}),
    "help": Head("student", {"help": "help_request"}),
    "attempt": Head("student", {"wrong": "failed_attempt"}),
    "praise": Head("teacher", {f"praise:{whom}": whom for whom in ("named", "last", "class")}),
    "call": Head("teacher", {"call": "called_on"}),
    "uptake": Head("teacher", {"uptake": "uptake"}),
    "start": Head("teacher", {f"start:{kind}": kind for kind in ACTIVITY_KINDS}),
    "role": Head(None, {"teacher": "teacher"}),
}


def columns(head: str) -> slice:
    """Where a head's labels stand among the network's outputs."""
    names = list(HEADS)
    first = sum(len(HEADS[name].labels) for name in names[: names.index(head)])
    return slice(first, first + len(HEADS[head].labels))


OUTPUTS = sum(len(head.labels) for head in HEADS.values())


@dataclass(frozen=True)
class Utterance:
    """A sentence, as the detector reads it."""

    text: str
    turn: int
    role: str
    speaker: str | None = None
