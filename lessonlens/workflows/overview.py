"""What a lesson's page shows before anything is asked. Every figure is a program."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from lessonlens.rules.loading import Library, built_in_names
from lessonlens.schema.answers import Answer

Run = Callable[[str], Answer]
_FIGURES = (
    ("Teacher talk", "turn | of_which | by teacher | share time", "The teacher's part of everyone's talk."),
    ("Wait time", "wait | average time", "The mean gap between a teacher's question and the next turn."),
    ("Teacher questions", "question | by teacher | count", "Open and closed questions together."),
    ("Not heard", "turn | by students | who_not", "Students who were present and took no turn."),
    (
        "Asked for help",
        "help_request | by students | who",
        "Students who asked for help, or said that they were stuck.",
    ),
    ("Talk by student", "turn | per student | total time", "How much each student said."),
)
_WITHOUT_NAMES = {
    "Asked for help": (
        "Help requests",
        "help_request | count",
        "Sentences that ask for help, or say that one is stuck.",
    ),
    "Talk by student": (
        "Words by role",
        "turn | per role | total words",
        "How much the teacher and the students said.",
    ),
}
_SUGGESTIONS = (
    ("Summarise this lesson", "summary"),
    ("Who explained their reasoning?", "explanation | by students | who"),
    ("Who did I praise?", "praise | by teacher | recipient | by students | who"),
    ("Show me where students asked for help.", "help_request | by students"),
    ("Who spoke during group work?", 'turn | by students | during "group work" | who'),
    ("Which students asked a question?", "question | by students | who"),
    ("How many turns did each student take?", "turn | per student | count"),
    ("How many open questions did I ask?", "open_question | by teacher | count"),
    ("Who took the most turns?", "turn | per student | count | most"),
    ("How many questions were asked?", "question | count"),
)
_ACROSS_LESSONS = (
    ("How many questions did I ask in each lesson?", "question | by teacher | per lesson | count"),
    ("What was my average wait time in each lesson?", "wait | per lesson | average time"),
    ("How many turns did students take in each lesson?", "turn | by students | per lesson | count"),
    ("How many turns did each student take?", "turn | per student | count"),
)
_MOST_SUGGESTED = 4


@dataclass(frozen=True)
class Figure:
    title: str
    definition: str
    answer: Answer


def figures(run: Run) -> Iterator[Figure]:
    for title, program, definition in _FIGURES:
        answer = run(program)
        in_words = [reading.program for reading in answer.readings if reading.program.endswith(" words")]
        if in_words:
            yield Figure(
                f"{title}, by words", f"{definition} There are no end times, so this counts words.", run(in_words[0])
            )
        elif answer.reason == "not_observed" and title in _WITHOUT_NAMES:
            other_title, other_program, other_definition = _WITHOUT_NAMES[title]
            yield Figure(other_title, other_definition, run(other_program))
        else:
            yield Figure(title, definition, answer)


def insights(run: Run, library: Library) -> dict[str, list[tuple[str, Answer]]]:
    """The library's questions by section, reports first; and a school's rules that no question covers."""
    sections: dict[str, list[tuple[str, Answer]]] = {"Summary": []}
    for question in library.questions.values():
        # A report in a section of other questions would only repeat them.
        if question.pipeline or sum(other.section == question.section for other in library.questions.values()) == 1:
            sections.setdefault(question.section, []).append((question.title, run(question.name)))
    asked = " ".join(str(question.pipeline) for question in library.questions.values()).split()
    for rule in library.rules.values():
        if rule.name not in (*asked, *built_in_names()):
            sections.setdefault(rule.section, []).append((rule.plural.capitalize(), run(rule.name)))
    return {title: _merged(cards) for title, cards in sections.items() if cards}


def _merged(cards: list[tuple[str, Answer]]) -> list[tuple[str, Answer]]:
    """Neighbours that are deferred in the same words share a card."""
    runs = [list(run) for _, run in groupby(cards, key=lambda card: card[1].text if card[1].reason else card[0])]
    return [(" ".join(title for title, _ in run), run[0][1]) for run in runs]


def suggestions(run: Run, across_lessons: bool) -> list[tuple[str, str]]:
    """Questions with their programs, each of which has been run and found something."""
    candidates = _ACROSS_LESSONS if across_lessons else _SUGGESTIONS
    return list(islice((pair for pair in candidates if run(pair[1]).value), _MOST_SUGGESTED))
