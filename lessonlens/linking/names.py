"""Which of the known names a spelling refers to."""

from collections.abc import Collection

from rapidfuzz.distance import OSA

from lessonlens.linking.spelling import is_rare
from lessonlens.linking.words import words

TITLES = frozenset({"mr", "mrs", "ms", "mx", "miss", "dr", "sr", "sra", "srta", "prof"})
GROUP_WORDS = frozenset({"group", "team", "table", "grupo", "equipo", "mesa"})
_NUMBERS = {
    word: str(number)
    for row in (
        "one two three four five six seven eight nine ten",
        "uno dos tres cuatro cinco seis siete ocho nueve diez",
    )
    for number, word in enumerate(row.split(), 1)
}


def matching_names(spelling: str, names: Collection[str], near: bool = True) -> list[str]:
    """The names that fit best: the whole name, then some of its words, then (if `near`) a short form or a slip."""
    if spelling in names:
        return [spelling]
    asked = words(spelling)
    known = {name: words(name) for name in names}
    found = [name for name, parts in known.items() if asked and "".join(parts) == "".join(asked)]
    asked = [word for word in asked if word not in TITLES]
    if found or not asked:
        return found
    for fits in (str.__eq__, _is_short_for, _is_slip_of) if near else (str.__eq__,):
        if found := [
            name
            for name, parts in known.items()
            if all(
                any(fits(word, part) or (len(asked) > 1 and _is_initial(word, part)) for part in parts)
                for word in asked
            )
        ]:
            return found
    return []


def _is_initial(word: str, part: str) -> bool:
    return word == part or (len(word) == 1 and word.isalpha() and word == part[0])


def _is_short_for(word: str, part: str) -> bool:
    return len(word) >= 3 and word.isalpha() and part.startswith(word)


def _is_slip_of(word: str, part: str) -> bool:
    """One letter turns Ben into Jen and Mario into Maria, so a spelling that is itself common is no slip."""
    if not (word.isalpha() and part.isalpha()) or word[0] != part[0]:
        return False
    if word == f"{part}s":
        return True
    long_enough = max(len(word), len(part)) >= 4 or sorted(word) == sorted(part)
    return long_enough and OSA.distance(word, part) <= (2 if min(len(word), len(part)) >= 8 else 1) and is_rare(word)


def matching_groups(spelling: str, groups: Collection[str]) -> list[str]:
    """Any of "Group two", "table 2" and "grupo 2" finds the group called "2" or "Team 2"."""
    if exact := [group for group in groups if words(group) == words(spelling)]:
        return exact
    asked = _distinguishing(spelling)
    return [group for group in groups if asked and _distinguishing(group) == asked]


def _distinguishing(name: str) -> set[str]:
    return {_NUMBERS.get(word, word) for word in words(name)} - GROUP_WORDS - {"the", "el", "la"}
