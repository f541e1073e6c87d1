"""Labelled sentences for the detector: TalkMoves' codes, and model-labelled sentences where it has none."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from lessonlens.perception.acts import NONE, Utterance, utterances
from lessonlens.perception.readers.files import tidy
from lessonlens.perception.readers.tables import read_table, transcript_table
from lessonlens.perception.speakers import identify
from lessonlens.perception.turns import join_turns
from lessonlens.schema.vocabulary import QUESTIONS

_TAGS = {
    "Teacher Tag": {
        "1": NONE,
        "2": "keeping_together",
        "3": "inviting_peer_response",
        "4": "restating",
        "5": "revoicing",
        "8": "press_for_accuracy",
        "9": "press_for_reasoning",
    },
    "Student Tag": {"1": NONE, "2": "peer_reference", "3": "information_request", "4": "claim", "5": "explanation"},
}
_LEAD_IN = r"((so|and|okay|ok|now|well|but|then|all right|[a-z]+,),? )*"
_OPEN = re.compile(_LEAD_IN + r"(why|how (do|did|does|can|could|would|come)|what (do|did) you (think|notice|mean))\b")
_CLOSED = re.compile(_LEAD_IN + r"(is|are|was|were|does|did|do|has|have|should|how (many|much)|which|what's \w+ \w+\?)")
_MAY_ASK = re.compile(_LEAD_IN + r"(tell|explain|describe|wh|how|is|are|do|did|can|could|would|talk|say|convince)")
_MAY_NEED_HELP = re.compile(r"\?|help|stuck|lost|confus|n't|\bnot\b|trouble|no idea|hard|forg[oe]t|wait|what|how|need")
_MAY_PRAISE = re.compile(
    r"good|great|nice|love|like|excellent|awesome|perfect|beautiful|wonderful|well done|wow|cool|thank|proud|exactly"
    r"|brilliant|fantastic|impress|amazing|smart|appreciate|interesting|job|got it|there you go|fabulous|terrific"
)
_PLAIN_PRAISE = re.compile(_LEAD_IN + r"((very|really) (good|nice)|(good|great|nice) (job|work|thinking)|excellent)\b")
_WRITTEN = {"open": "open_question", "closed": "closed_question", "help": "help_request", "praise": "praise"}


@dataclass
class Labelled:
    utterance: Utterance
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each head that is known, the labels that may be right."""


def teacher_of(path: Path) -> str:
    """Lessons of one teacher or study share the start of their file name."""
    parts = path.stem.split(".")
    return parts[2] if parts[0] == "TalkBack" and len(parts) > 2 else path.stem.split()[0]


def coded_sentences(path: Path) -> list[Labelled]:
    table = transcript_table(path)
    rows = dict(table.rows)
    pieces = read_table(path).pieces
    examples = []
    for _, sentence, utterance in utterances(join_turns(pieces, identify(pieces, None, []).speakers)):
        column = "Teacher Tag" if utterance.by_teacher else "Student Tag"
        if column not in table.header or sentence.first.row is None:
            continue
        if move := _TAGS[column].get(tidy(rows[sentence.first.row][table.header.index(column)])[:1]):
            examples.append(Labelled(utterance, {utterance.heads[0]: (move,), **_evident_labels(utterance, move)}))
    return examples


def _evident_labels(utterance: Utterance, move: str) -> dict[str, tuple[str, ...]]:
    """Labels that a real sentence's form makes plain. They teach the other heads what real talk looks like."""
    text = utterance.text.lower()
    labels: dict[str, tuple[str, ...]] = {}
    if "?" in text:
        is_open = move == "press_for_reasoning" or _OPEN.match(text)
        labels["question"] = QUESTIONS[:1] if is_open else QUESTIONS[1:] if _CLOSED.match(text) else QUESTIONS
    elif not _MAY_ASK.match(text):
        labels["question"] = (NONE,)
    if not utterance.by_teacher:
        if not _MAY_NEED_HELP.search(text) or move in ("claim", "explanation"):
            labels["help"] = (NONE,)
    elif _PLAIN_PRAISE.match(text):
        labels["praise"] = ("praise",)
    elif "?" in text or not _MAY_PRAISE.search(text):
        labels["praise"] = (NONE,)
    return labels


def written_sentences() -> list[Labelled]:
    examples = []
    role, marks = "", []
    for line in Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            role, *names = line[1:].split()
            marks = [_WRITTEN[name] for name in names]
        elif line.strip():
            utterance = Utterance(line.strip(), role == "teacher")
            question = next((mark for mark in marks if mark in QUESTIONS), NONE)
            other = next((mark for mark in marks if mark not in QUESTIONS), NONE)
            examples.append(Labelled(utterance, {"question": (question,), utterance.heads[2]: (other,)}))
    return examples


def in_real_context(example: Labelled, coded: list[Labelled], chance: random.Random) -> Labelled:
    """A written sentence has no turn before it; borrowing one keeps the model from telling it by that."""
    utterance = Utterance(example.utterance.text, example.utterance.by_teacher, chance.choice(coded).utterance.context)
    return Labelled(utterance, example.labels)
