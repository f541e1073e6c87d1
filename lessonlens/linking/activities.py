"""Which of a lesson's activities a phrase names."""

import re
from collections.abc import Collection

from rapidfuzz.distance import OSA

from lessonlens.linking.words import content_words, fold, stem

# Teachers' names for the same kind of activity, as patterns over content words. The first that fits wins.
_KINDS = {
    "warm-up": r"warm ?(ing )?ups?|do now|bell (ringer|work)|starter|opener|opening|calentamiento|inicio",
    "exit ticket": r"exit|salida",
    "pair work": r"pairs?|paired|partners?|parejas?|turn and talk",
    "discussion": r"discuss\w*|debrief\w*|whole (class|group)|share ?out|plenary|discusion|debate|puesta comun",
    "group work": r"group ?work|groups?|teams?|teamwork|grupos?|grupal|equipos?",
    "independent work": r"independ\w+|individual\w*|seat ?work|solo|alone|own",
    "example": r"examples?|demos?|demonstrations?|modell?ing|ejemplos?|demostracion",
    "experiment": r"labs?|experiments?|experimento|laboratorio|investigation|practical",
    "wrap-up": r"wrap ?up|closing|closure|cierre",
    "quiz": r"quiz|test|examen|prueba",
    "review": r"review|recap|repaso",
    "instruction": r"instruction|lecture|mini ?lesson|direct teaching|explicacion",
}
_NEXT_OF_KIN = {"pair work": "group work", "group work": "pair work"}
_FILLERS = frozenset(
    map(stem, content_words("activity part phase section segment portion time task work worked class small trabajo"
                            " trabajando trabajaban clase actividad boleto ticket slip card they we were doing about"
                            " con sobre"))
)  # fmt: skip
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "last": -1, "final": -1}
_CERTAINTY_BY_KIND = 0.95
_CERTAINTY_BY_KIN = 0.8


def kind_of(phrase: str) -> str | None:
    text = " ".join(content_words(phrase))
    return next((kind for kind, pattern in _KINDS.items() if re.search(rf"\b({pattern})\b", text)), None)


def _stems(phrase: str) -> list[str]:
    return [stem(word) for word in content_words(phrase)]


def _specifics(phrase: str) -> set[str]:
    """What sets this activity apart from others of its kind: "fraction" in "fraction example"."""
    rest = re.sub(rf"\b({_KINDS[kind_of(phrase) or 'quiz']})\b", " ", " ".join(content_words(phrase)))
    return {word[:4] for word in _stems(rest) if word not in _FILLERS}


def _setting(phrase: str) -> str | None:
    """A small-group discussion is never the class discussion."""
    text = " ".join(content_words(phrase))
    if re.search(r"\b(whole|class (discussion|debrief))\b", text):
        return "whole class"
    return "apart" if re.search(r"\b(small|pairs?|partners?)\b", text) else None


def matching_activities(phrase: str, names: Collection[str], could_be_topic: bool) -> tuple[list[str], float]:
    """The activities that fit best, and how sure that is."""
    joined, asked = "".join(_stems(phrase)), set(_stems(phrase))
    if not asked:
        return [], 0.0
    names = [name for name in names if len({_setting(name), _setting(phrase)} - {None}) < 2]
    slips = len(joined) >= 6 and joined.isalpha()
    if found := [name for name in names if "".join(_stems(name)) == joined]:
        return found, 1.0
    asked = asked - _FILLERS or asked
    # "Fractions" is a topic, even in a lesson with a "fraction example"; "the example" is that activity.
    if found := [
        name
        for name in names
        if asked <= set(_stems(name))
        and (not could_be_topic or set(_stems(name)[-1:]) <= asked or asked != set(_stems(phrase)))
        and kind_of(phrase) in (None, kind_of(name))
    ]:
        return found, 1.0
    if kind := kind_of(phrase):
        for wanted, certainty in ((kind, _CERTAINTY_BY_KIND), (_NEXT_OF_KIN.get(kind), _CERTAINTY_BY_KIN)):
            same = [name for name in names if wanted and kind_of(name) == wanted]
            if found := [name for name in same if _specifics(phrase) <= _specifics(name)]:
                return found, certainty
            # "The fraction example" may be the lesson's "worked example", but "equal groups" is not its group work.
            if _is_about_something(phrase) and (found := [name for name in same if not _specifics(name)]):
                return found, _CERTAINTY_BY_KIN
    near = [name for name in names if slips and OSA.distance("".join(_stems(name)), joined) <= 1]
    return near, _CERTAINTY_BY_KIND


def _is_about_something(phrase: str) -> bool:
    """Such as "fraction example" or "density lab", but not "lab safety" or "second example"."""
    said = content_words(phrase)
    is_numbered = any(re.fullmatch(r"\d\w*|first|second|third|last|other|next", word) for word in said)
    # "The example with fractions" and "el ejemplo de fracciones" put the kind first.
    leads = re.search(r"\b(with|on|about|of|de|con|sobre)\b", fold(phrase))
    heads = [*said[-1:], *(content_words(fold(phrase)[: leads.start()])[-1:] if leads else [])]
    return not is_numbered and any(kind_of(head) in ("example", "experiment", "discussion") for head in heads)


def subject_of(phrase: str, name: str) -> str:
    """What a phrase adds to an activity that is named only by its kind: "fraction" in "fraction example"."""
    if _specifics(name) or not _is_about_something(phrase):
        return ""
    return " ".join(
        word for word in content_words(phrase) if stem(word)[:4] in _specifics(phrase) and not kind_of(word)
    )


def ordinal(phrase: str) -> tuple[int, str]:
    """From "the second example", 2 and "example". The last is -1, and 0 means that the phrase gives no place."""
    first, *rest = content_words(phrase) or [""]
    return (_ORDINALS[first], " ".join(rest)) if first in _ORDINALS and kind_of(" ".join(rest)) else (0, phrase)


def names_an_activity(phrase: str) -> bool:
    """Whether it is plainly an activity's name, and so should not be looked for as a topic."""
    return kind_of(phrase) is not None and (_is_about_something(phrase) or not _specifics(phrase))
