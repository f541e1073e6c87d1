import datetime

import polars as pl
import pytest

from lessonlens.agent.training.templates import question_words
from lessonlens.linking.activities import matching_activities
from lessonlens.linking.names import matching_names
from lessonlens.linking.question import KnownNames, link
from lessonlens.linking.scope import split_scope
from lessonlens.linking.spelling import Lexicon
from lessonlens.linking.topics import TopicIndex
from lessonlens.schema.answers import Deferral
from lessonlens.schema.lessons import Lesson, LessonHeader
from lessonlens.schema.vocabulary import extended

NAMES = ["Will", "Hope", "Mary-Jane Ortiz", "José", "美玲", "Alexander", "Ms. Tanaka"]
KNOWN = KnownNames(NAMES, ["Team Red", "2"], "Ms. Tanaka", extended(["uses_ruler"]))
LEXICON = Lexicon(question_words())
LESSONS = [
    LessonHeader(lesson=f"maths-{n}", date=day) for n, day in enumerate(["2026-09-28", "2026-10-05", "2026-10-12"], 1)
]


@pytest.fixture
def listing(empty):
    for header in LESSONS:
        empty.archive.store(Lesson(header, []), "")
    return empty.archive.listing


@pytest.mark.parametrize(
    ("question", "linked"),
    [
        ("Did Will talk more than hope?", "did person1 talk more than person2?"),
        ("Will you tell me who will need help? I hope so", "will you tell me who will need help? i hope so"),
        ("Show jose's and Mary-Jane Ortiz's claims", "show person1's and person2's claims"),
        ("What did 美玲 ask Ms. Tanaka?", "what did person1 ask the teacher?"),
        ("Did Alex or Ferdinand speak?", "did person1 or name1 speak?"),
        ("Who in the red team or group two spoke?", "who in the group1 or group2 spoke?"),
        ("did alex, will or hope say 'we are lost'?", "did person1, person2 or person3 say name1?"),
        ("Who in Group 7 spoke?", "who in group1 spoke?"),
        ("whose qeustions werent in the last twenty five minutes", "whose questions weren't in the last 25 minutes"),
        ("Who mentioned friction?", "who mentioned friction?"),
        ("¿Quién habló en los últimos diez minutos?", "quien hablo en los ultimos 10 minutos?"),
        ("Who used rulers?", "who act1?"),
        ("WHO ASKED FOR HELP IN GROUP WORK", "who asked for help in group work"),
    ],
)
def test_names_become_slots(question, linked):
    assert link(question, KNOWN, LEXICON).text == linked


@pytest.mark.parametrize(
    ("spelling", "found"),
    [
        ("JOSE", ["José"]),
        ("Ortiz", ["Mary-Jane Ortiz"]),
        ("Alexnader", ["Alexander"]),
        ("Bill", []),
        ("Wall", []),
        ("Mr. Smith", []),
    ],
)
def test_a_name_matches_by_part_or_slip_but_never_by_rhyme(spelling, found):
    assert matching_names(spelling, NAMES) == found


@pytest.mark.parametrize(
    ("phrase", "found"),
    [
        ("bell work", ["Warm-Up"]),
        ("the example", ["fraction example"]),
        ("working in pairs", ["partner work"]),
        ("el trabajo en grupo", ["group work"]),
        ("whole-class discussion", ["class discussion"]),
        ("fractions", []),
        ("small group discussion", []),
        ("second example", []),
        ("equal groups", []),
        ("volume", []),
        ("the volume task", ["volume task"]),
        ("decimal example", []),
    ],
)
def test_an_activity_is_found_by_a_teachers_name_for_it(phrase, found):
    names = ["Warm-Up", "fraction example", "partner work", "group work", "class discussion", "volume task"]
    assert matching_activities(phrase, names, could_be_topic=True)[0] == found


def test_a_topic_matches_its_inflections_and_translation_but_not_its_neighbours():
    said = [
        "Let's estimate first.",
        "The denominator is on the number lines.",
        "Clouds form up high.",
        "Creo que las nubes están llenas porque el agua sube mucho cuando hace calor.",
        "Tengo hambre y quiero comer ahora.",
    ]
    index = TopicIndex(pl.DataFrame({"language": "en", "part": 0, "row": range(len(said)), "text": said}))
    topics = ("estimation", "the number line", "numerator", "cloud", "denominater")
    assert [index.mentions(topic).rows["row"].to_list() for topic in topics] == [[0], [1], [], [2, 3], [1]]


@pytest.mark.parametrize(
    ("question", "current", "rest", "scope"),
    [
        ("Who spoke last lesson?", None, "Who spoke?", ("maths-3",)),
        ("Who spoke in the previous lesson?", 1, "Who spoke?", ("maths-1",)),
        ("In the last two lessons, who spoke?", None, "who spoke?", ("maths-2", "maths-3")),
        ("Who spoke on October 5th?", None, "Who spoke?", ("2026-10-05",)),
        ("¿Quién habló el 5 de octubre?", None, "¿Quién habló?", ("2026-10-05",)),
        ("Who spoke since 1 Oct?", None, "Who spoke?", ("2026-10-01..",)),
        ("Who spoke last week?", None, "Who spoke?", ("2026-10-05..2026-10-11",)),
        ("Who spoke in yesterday's lesson?", None, "Who spoke?", ("2026-10-12",)),
        ("Who spoke in maths-2?", 0, "Who spoke?", ("maths-2",)),
        ("Who spoke in every lesson?", 0, "Who spoke in every lesson?", ("all",)),
        ("Who spoke today?", 0, "Who spoke today?", ()),
        ("I was away last week. Who spoke?", 0, "I was away last week. Who spoke?", ()),
        ("Who spoke in the first class discussion?", 0, "Who spoke in the first class discussion?", ()),
    ],
)
def test_dates_and_lesson_names_choose_the_lessons(listing, question, current, rest, scope):
    header = None if current is None else LESSONS[current]
    found = split_scope(question, header, listing, datetime.date(2026, 10, 13))
    assert (found[0].strip(), found[1]) == (rest, scope)


@pytest.mark.parametrize(
    "question",
    [
        "Who spoke on 05/10/2026?",
        "Did I talk more than last lesson?",
        "Who spoke on Feb 31?",
        "Who spoke before the last lesson?",
        "Who spoke, except on October 5?",
    ],
)
def test_a_date_that_cannot_be_settled_is_not_guessed(listing, question):
    with pytest.raises(Deferral):
        split_scope(question, None, listing, datetime.date(2026, 10, 13))
