"""Each predicate once, with its definition for teachers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lessonlens.schema.facts import Family, Role


@dataclass(frozen=True)
class Predicate:
    name: str
    family: Family
    actor: Role | None
    plural: str
    definition: str
    made_of: tuple[str, ...] = ()
    """The recorded predicates behind one that the engine derives."""
    phrases: tuple[str, ...] = ()
    """What teachers call it. Giving these makes a predicate askable without retraining the built-in model."""
    recorded_by: str = "a transcript with words and a known teacher, or a coded fact file"

    @property
    def recorded(self) -> tuple[str, ...]:
        return self.made_of or (self.name,)


Vocabulary = Mapping[str, Predicate]
QUESTIONS = ("open_question", "closed_question")
POSTURES = ("hand_raise", "gaze_target", "mutual_orientation")
SOUNDS = {f"sounds_{state}": state for state in ("bored", "confused", "engaged", "frustrated", "happy")}
"""Judgements. They are shown for the class, and reach a student's name only through an alert."""
_ALSO_CALLED = {
    "frustrated": ("frustrated", "seem frustrated", "get frustrated", "got frustrated", "sign of frustration"),
    "bored": ("boredom", "seem bored"),
}

# fmt: off
_BUILT_IN = [
    Predicate("turn", "UTTER", None, "turns", "One speaker's uninterrupted talk"),
    Predicate("question", "UTTER", None, "questions", "An open or a closed question", made_of=QUESTIONS),
    Predicate("open_question", "UTTER", None, "open questions", "A question with many possible answers"),
    Predicate("closed_question", "UTTER", None, "closed questions", "A yes/no question, or one with one right answer"),
    Predicate("keeping_together", "UTTER", "teacher", "moves to keep everyone together",
              "Prompting students to listen, and to orient to each other",
              phrases=("keep everyone together", "keep together", "keep the class together", "keep everybody together",
                       "keep students together", "keep them together")),
    Predicate("inviting_peer_response", "UTTER", "teacher", "invitations to respond to a classmate",
              "Prompting students to react to what a classmate said",
              phrases=("invite peer response", "invite a peer response", "get students to relate",
                       "invite students to respond to each other", "ask students to respond to each other",
                       "invite students to respond to a classmate", "ask students to respond to a classmate")),
    Predicate("restating", "UTTER", "teacher", "restatements", "Repeating a student's words exactly"),
    Predicate("revoicing", "UTTER", "teacher", "revoicings", "Repeating a student's idea in other words"),
    Predicate("press_for_accuracy", "UTTER", "teacher", "presses for accuracy",
              "Prompting for an answer, a procedure or a precise term"),
    Predicate("press_for_reasoning", "UTTER", "teacher", "presses for reasoning",
              "Prompting students to explain or justify"),
    Predicate("praise", "UTTER", "teacher", "moments of praise", "Praising work or thinking"),
    Predicate("uptake", "UTTER", "teacher", "moments of uptake", "Building on what a student just said",
              phrases=("uptake", "take up a student's idea", "take up student ideas", "take up students' ideas",
                       "take up their ideas", "took up a student's idea", "took up student ideas")),
    Predicate("called_on", "UTTER", "teacher", "invitations to speak", "Giving the floor to one student",
              phrases=("call on", "cold call")),
    Predicate("peer_reference", "UTTER", "student", "references to a classmate's idea",
              "Using, commenting on or asking about a classmate's idea"),
    Predicate("information_request", "UTTER", "student", "requests for information",
              "Asking for more information or for clarification"),
    Predicate("claim", "UTTER", "student", "claims", "Stating an answer, a fact or a step"),
    Predicate("explanation", "UTTER", "student", "explanations", "Giving reasons or evidence"),
    Predicate("help_request", "UTTER", "student", "help requests", "Asking for help, or saying that one is stuck"),
    Predicate("failed_attempt", "EVENT", "student", "failed attempts", "A wrong or abandoned answer"),
    *(Predicate(name, "OBS", "student", f"turns that sound {state}",
                f"Words that a classifier reads as {state}; never a claim about what somebody felt",
                phrases=(f"sound {state}", *_ALSO_CALLED.get(state, ())),
                recorded_by="a coded fact file" if state == "bored" else "an English transcript with a known teacher")
      for name, state in SOUNDS.items()),
    Predicate("hand_raise", "EVENT", "student", "hand raises", "A raised hand", recorded_by="a video"),
    Predicate("gaze_target", "OBS", None, "gaze observations", "Where a head was turned; never a claim about attention",
              recorded_by="a video"),
    Predicate("mutual_orientation", "REL", None, "moments of facing each other", "Two people turned to each other",
              phrases=("face each other", "turn to each other", "turn towards each other", "mutual orientation"),
              recorded_by="a video"),
    Predicate("board_text", "CONTEXT", None, "texts on a board or slide", "Text that appears on a board or a slide",
              phrases=("board text", "slide text", "text on the board", "text on the slide", "written on the board"),
              recorded_by="a video"),
    Predicate("activity", "CONTEXT", None, "activities", "A phase of the lesson",
              recorded_by="the teacher's own words, an Activity column or a lesson plan"),
    Predicate("wait", "CONTEXT", None, "waits after a teacher's question",
              "The gap between a teacher's turn that ends in a question and the next turn",
              made_of=("turn", *QUESTIONS)),
    Predicate("pause", "CONTEXT", None, "pauses after a turn", "The gap between a turn and the next",
              made_of=("turn",)),
    Predicate("lesson", "CONTEXT", None, "lessons", "The lesson itself, from start to end", made_of=("turn",)),
]
# fmt: on
VOCABULARY: Vocabulary = {predicate.name: predicate for predicate in _BUILT_IN}


def extended(observed: Iterable[str]) -> Vocabulary:
    """The built-in vocabulary, plus the predicates that a school's own fact files bring."""
    vocabulary = dict(VOCABULARY)
    for name in sorted(set(observed) - vocabulary.keys()):
        words = name.replace("_", " ")
        vocabulary[name] = Predicate(name, "EVENT", None, f"“{words}” moments", words, phrases=(words,))
    return vocabulary
