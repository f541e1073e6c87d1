"""Groups wrong answers by idea: by the question that they answer, and the terms that they share."""

from collections import defaultdict

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.linking.glossary import concepts_of
from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import WORD, fold, stem, words
from lessonlens.policy.evidence import evidence
from lessonlens.schema.answers import Idea
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.vocabulary import QUESTIONS

_TURNS_BACK = 8
_A_TERM = 4.7
"""On the Zipf scale. A commoner word says little about a subject."""
_LONGEST_LABEL = 90


def ideas(rows: list[int], lessons: LessonSet) -> list[Idea]:
    """The largest groups first."""
    rows = list(
        {(q.lesson, q.turn or q.fact): row for row, q in zip(rows, evidence(rows, lessons), strict=True)}.values()
    )
    quotes, prompts = evidence(rows, lessons), _prompts(rows, lessons)
    names = {word for name in lessons.people["person"].unique() for word in words(name)}
    by_prompt: dict[object, list[int]] = defaultdict(list)
    for index, (quote, prompt) in enumerate(zip(quotes, prompts, strict=True)):
        by_prompt[(quote.lesson, prompt) if prompt else index].append(index)
    groups = list(by_prompt.values())
    spelling: dict[object, str] = {}
    sharing: dict[object, set[int]] = defaultdict(set)
    for number, members in enumerate(groups):
        said = " ".join([prompts[members[0]] or "", *(quotes[index].text or "" for index in members)])
        for word in WORD.findall(said.lower()):
            for term in _terms(word, names):
                spelling.setdefault(term, word)
                sharing[term].add(number)
    left, found = set(range(len(groups))), list[tuple[str, list[int]]]()
    while sharing:
        term = max(sharing, key=lambda term: (len(sharing[term] & left), -frequency(spelling[term])))
        if len(together := sharing.pop(term) & left) < 2:
            break
        found.append((f"“{spelling[term]}”", sorted(index for number in together for index in groups[number])))
        left -= together
    for members in (groups[number] for number in sorted(left)):
        label = prompts[members[0]] or quotes[members[0]].text or "no words"
        found.append((f"“{label[:_LONGEST_LABEL]}{'…' * (len(label) > _LONGEST_LABEL)}”", members))
    found.sort(key=lambda group: (-len(group[1]), group[1]))
    return [Idea(about=label, quotes=[quotes[index] for index in members]) for label, members in found]


def _terms(word: str, names: set[str]) -> list[object]:
    """A glossary's entry joins a word to its synonyms and its Spanish."""
    if (
        len(word) < 3
        or not word.isalpha()
        or fold(word) in names
        or max(frequency(word), frequency(word, "es")) >= _A_TERM
    ):
        return []
    return [stem(fold(word)), *sorted(concepts_of([fold(word)], "en") | concepts_of([fold(word)], "es"))]


def _prompts(rows: list[int], lessons: LessonSet) -> list[str | None]:
    """For each, the teacher's last question before it."""
    asked = lessons.facts.filter(
        pl.col("predicate").is_in(QUESTIONS), pl.col("role") == "teacher", pl.col("confidence") >= COUNTS_FROM
    ).select("lesson", "turn", "row", prompt=pl.coalesce("text", "turn_text"))
    attempts = lessons.facts[pl.Series(rows, dtype=pl.UInt32)].select("lesson", turn="previous_turn").with_row_index()
    joined = attempts.sort("turn").join_asof(
        asked.drop_nulls("turn").sort("turn", "row"),
        on="turn",
        by="lesson",
        tolerance=_TURNS_BACK,
        check_sortedness=False,
    )
    return joined.sort("index")["prompt"].to_list()
