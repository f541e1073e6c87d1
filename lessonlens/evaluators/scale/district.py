"""A district's simulated lessons: classes of 24 with recurring names, and about 1,000 facts in each lesson."""

import datetime
import random
from functools import cache

from wordfreq import top_n_list

from lessonlens.evaluators.simulation import Cast, simulated_lesson
from lessonlens.schema.lessons import Lesson

LESSONS_OF_A_CLASS = 25
_SECONDS = 4350
_FIRST_DAY = datetime.date(2025, 9, 1)
_NAMES = (
    "Aisha Amir Bao Bruno Carmen Chidi Dalia Dmitri Elif Emeka Farah Felix Greta Hamza Imani Ivo Jamal Jia Kofi Lena"
    " Luca Mei Nadia Noor Omar Petra Quentin Rosa Sanjay Sofia Tariq Uma Viktor Wanda Ximena Yusuf Zara Zoltan"
)
_ACTIVITIES = ["warm-up", "worked example", "group work", "discussion", "exit ticket"]
_TOPICS = ["fractions", "decimals", "ratios", "angles", "area", "volume", "symmetry", "graphs"]


@cache
def _filler() -> list[str]:
    return [word for word in top_n_list("en", 1500) if word.isalpha()]


def district_lesson(number: int) -> Lesson:
    of_class, meeting = divmod(number, LESSONS_OF_A_CLASS)
    names, chance = random.Random(of_class).sample(_NAMES.split(), 24), random.Random(-number)
    groups = {f"Group {group + 1}": names[group::6] for group in range(6)}
    cast = Cast(f"Teacher {of_class // 2 + 1}", groups, _ACTIVITIES, chance.sample(_TOPICS, 4))
    lesson = simulated_lesson(cast, number, _SECONDS)
    header = lesson.header
    header.lesson, header.class_name = f"lesson-{number:05}", f"Class {of_class + 1}"
    header.date = _FIRST_DAY + datetime.timedelta(days=7 * meeting + of_class % 5)
    for turn in (fact for fact in lesson.facts if fact.predicate == "turn"):
        # No two turns are alike in real talk, and repeated text would flatter every reader.
        turn.value = f"{' '.join(chance.choices(_filler(), k=chance.randint(1, 12))).capitalize()}. {turn.value}"
    return lesson
