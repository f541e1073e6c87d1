"""Recognises the rule library's questions, by their words and failing that by their meaning."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from lessonlens.linking.embeddings import similarities
from lessonlens.linking.words import stem, words

# Unlike a negation, a question word or "each", these don't change what is asked.
_FILLER = frozenset(
    words(
        "a an the this that these those my our me i we us you your they them their it its of in on at to for with by "
        "from about as and or but so is are was were be been being am do does did done have has had s ll ve re d m "
        "can could would may might please just really actually quite today lesson class session there here any some "
        "tell show give list name let know see want like need ok okay hi hey thanks seem seemed seems look looked "
        "appear appeared get got getting "
        "el la los las un una de del en al y o se lo le les es son fue fueron hubo hoy clase leccion mi mis por favor"
    )
)
_SAME = {
    **dict.fromkeys(words("student students kid kids pupil pupils child children learner learners ones"), "student"),
    **dict.fromkeys(words("estudiante estudiantes alumno alumnos ninos"), "student"),
    **dict.fromkeys(words("who quien quienes"), "who"),
    **dict.fromkeys(words("t no not never without cannot"), "not"),
    **dict.fromkeys(words("didn wasn weren hadn haven hasn doesn don isn aren couldn"), "not"),
    **dict.fromkeys(words("didnt wasnt werent hadnt havent hasnt"), "not"),
    **dict.fromkeys(words("group groups team teams table tables"), "group"),
    **dict.fromkeys(words("speak spoke spoken talk talked talking speaking"), "speak"),
    **dict.fromkeys(words("chance chances opportunity opportunities"), "chance"),
    **dict.fromkeys(words("summarise summarize summary"), "summary"),
    **dict.fromkeys(words("go goes went"), "go"),
}
_WORTH_OFFERING, _MOST_OFFERED = 0.62, 2


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    terms = {_SAME.get(word) or stem(word) for word in words(text) if word not in _FILLER}
    for asking in ("which", "what", "que", "cual"):
        if {asking, "student"} <= terms and any(
            _SAME.get(after) == "student"
            for before, after in zip(words(text), words(text)[1:], strict=False)
            if before == asking
        ):
            terms = terms - {asking, "student"} | {"who"}
    return frozenset(terms)


def recognised(question: str, wordings: Mapping[str, Sequence[str]]) -> str | None:
    """It must hold all of one wording's terms, and nothing that none of that question's wordings holds."""
    terms, fits = _terms(question), {}
    for name, texts in wordings.items():
        own = [_terms(text) for text in texts]
        inside = [one for one in own if one and one <= terms and (terms - one).isdisjoint(_DECISIVE)]
        if inside and terms <= frozenset({"student"}).union(*own):
            fits[name] = max(map(len, inside))
    best = [name for name, size in fits.items() if size == max(fits.values())]
    return best[0] if len(best) == 1 else None


_DECISIVE = frozenset({"not", "who", "when", "mani", "often", "most", "least", "each", "whi", "long"})


def resembling(question: str, wordings: Mapping[str, Sequence[str]]) -> list[str]:
    """Only to offer: an embedding can't tell "had a chance" from "had no chance"."""
    pairs = [(name, text) for name, texts in wordings.items() for text in texts]
    scored = sorted(zip(similarities(question, [text for _, text in pairs]).tolist(), pairs, strict=True), reverse=True)
    return list(dict.fromkeys(name for score, (name, _) in scored if score >= _WORTH_OFFERING))[:_MOST_OFFERED]
