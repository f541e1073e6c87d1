"""Replaces the names in a question with typed slots, before any model sees it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from text_to_num import alpha2digit

from lessonlens.linking.names import GROUP_WORDS, TITLES, matching_groups, matching_names
from lessonlens.linking.spelling import Lexicon, is_rare
from lessonlens.linking.words import fold, stem, words
from lessonlens.schema.vocabulary import Vocabulary

SLOT = re.compile(r"\b(?:person|group|name|act)\d+\b")
_SINGLE_QUOTES = re.compile(r"(?<=\s)'(\w.{0,78}?)'(?!\w)")
_TOKEN = re.compile(r'"[^"]{1,80}"|\d+(?:[./]\d+)+|\w+(?:\'(?:t|m|ve|re|d|ll)\b)?|\'s\b|\S')
_CONTRACTION = re.compile(r"(did|does|do|has|have|had|was|were|is|are|could|would|should)nt")
_SYMBOLS = {">": "more than", "<": "less than", "≥": "at least", "≤": "at most", "&": "and", "¿": "", "¡": ""}
_SPANISH = re.compile(r"\b(quien|quienes|cuant[oa]s?|que|cual|los|las|del|minutos|segundos|veces|grupo)\b")
_ORDINAL = re.compile(r"first|second|third|\w+th|primer\w*|segund\w+|tercer\w*|cuart\w+|quint\w+")
_BEFORE_A_NAME = frozenset(
    words(
        "did does has had was is from by for about than and or to with of after before except besides praise praised"
        " vs versus between both only just counting excluding including follow followed answer answered de a que y"
    )
)
_BEFORE_A_SUBJECT = frozenset(words("did does has was than"))
_NEVER_BEFORE_A_NAME = frozenset(
    words("i we you they he she it who that which what the a an my our their no question students kids minute")
)
_NEVER_AFTER_A_NAME = frozenset(words("i you we they it there be this that these those my our"))
_NOT_NAMES = frozenset(
    words(
        "i im id ive ok english spanish french german arabic chinese mandarin portuguese ingles espanol monday tuesday"
        " wednesday thursday friday saturday sunday"
    )
)
_LONGEST_NAME = 4
_LONGEST_SPAN = 6


@dataclass(frozen=True)
class KnownNames:
    people: Collection[str] = ()
    groups: Collection[str] = ()
    teacher: str | None = None
    """The one teacher in scope, if there is only one."""
    vocabulary: Vocabulary = field(default_factory=dict)
    hide_unknown_words: bool = False
    """For a remote model: any word that is not a question's own could be somebody's name."""

    @cached_property
    def name_words(self) -> frozenset[str]:
        return frozenset(word for name in self.people for word in words(name) if len(word) > 1 or not word.isascii())

    @cached_property
    def phrases(self) -> dict[tuple[str, ...], str]:
        entries = self.vocabulary.values()
        return {tuple(map(stem, words(phrase))): entry.name for entry in entries for phrase in entry.phrases}


@dataclass
class Slots:
    """What each slot stands for. Only the slots' own names reach a model."""

    texts: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, text: str) -> str:
        same_kind = [slot for slot in self.texts if slot.startswith(kind)]
        slot = next((slot for slot in same_kind if fold(self.texts[slot]) == fold(text)), f"{kind}{len(same_kind) + 1}")
        self.texts.setdefault(slot, text)
        return slot

    def add_text(self, text: str, known: KnownNames) -> str:
        if matching_names(text, known.people, near=False):
            return self.add("person", text)
        return self.add("group" if matching_groups(text, known.groups) else "name", text)


@dataclass(frozen=True)
class _Token:
    typed: str
    shown: str
    spaced: bool


@dataclass(frozen=True)
class LinkedQuestion:
    tokens: tuple[_Token, ...]
    slots: Slots

    @cached_property
    def text(self) -> str:
        return _joined(self.tokens, lambda token: token.shown)

    @cached_property
    def spans(self) -> dict[str, str]:
        """Each run of words that a program may quote, with what was typed there."""
        spans = {slot: text for slot, text in self.slots.texts.items() if not slot.startswith("act")}
        for start, first in enumerate(self.tokens):
            for end in range(start + 1, min(start + _LONGEST_SPAN, len(self.tokens)) + 1):
                run = self.tokens[start:end]
                if not first.shown[0].isalnum() or not re.match(r"\w|'s|-", run[-1].shown):
                    break
                if run[-1].shown != "-":
                    spans.setdefault(_joined(run, lambda token: token.shown), _joined(run, lambda token: token.typed))
        return spans


def _joined(tokens: Collection[_Token], part: Callable[[_Token], str]) -> str:
    return "".join(" " * token.spaced + part(token) for token in tokens).strip()


def link(question: str, known: KnownNames, lexicon: Lexicon, slots: Slots | None = None) -> LinkedQuestion:
    slots = slots or Slots()
    text = question.translate(str.maketrans("’‘“”«»", '\'\'""""')).strip()
    if text.count('"') == 2 and text[0] == text[-1] == '"':
        text = text[1:-1]
    text = _SINGLE_QUOTES.sub(r'"\1"', text)
    raw = [_Token(m[0], fold(m[0]), text[m.start() - 1] in " \t\n\xa0¿¡") for m in _TOKEN.finditer(text)]
    reader = _Reader(raw, known, lexicon)
    tokens: list[_Token] = []
    at = 0
    while at < len(raw):
        kind, length = reader.slot_at(at)
        typed = _joined(raw[at : at + length], lambda token: token.typed).strip('"')
        if kind == "act":
            shown = slots.add(kind, known.phrases[reader.stems(at, length)])
        elif kind == "person" and [known.teacher] == matching_names(typed, known.people):
            shown = "the teacher"
        else:
            shown = slots.add(kind, typed) if kind else reader.plain(at)
        if shown:
            tokens.append(_Token(typed, shown, raw[at].spaced or kind is not None))
        at += length
    return LinkedQuestion(tuple(_with_digits(tokens)), slots)


class _Reader:
    def __init__(self, tokens: list[_Token], known: KnownNames, lexicon: Lexicon) -> None:
        self.tokens, self.known, self.lexicon = tokens, known, lexicon
        self.words = [token.shown for token in tokens]
        common = [token.typed for token in tokens[1:] if token.shown in lexicon and token.shown.isalpha()]
        # Capitals say nothing in a question that is shouted, or typed like a title.
        self.capitals_count = sum(word[0].isupper() for word in common) <= max(2, 0.6 * len(common))

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def stems(self, at: int, length: int) -> tuple[str, ...]:
        return tuple(map(stem, self.words[at : at + length]))

    def plain(self, at: int) -> str:
        word = self.words[at]
        if contraction := _CONTRACTION.fullmatch(word):
            return f"{contraction[1]}n't"
        if word in _SYMBOLS:
            return (
                f"{_SYMBOLS[word]} ".lstrip()
                if self.tokens[at + 1 :] and not self.tokens[at + 1].spaced
                else _SYMBOLS[word]
            )
        return self.lexicon.mended(word) if word.isascii() and word.isprintable() else ""

    def slot_at(self, at: int) -> tuple[str | None, int]:
        """The kind of slot that starts here, if any, and how many tokens it covers."""
        word = self.words[at]
        if len(word) > 2 and word[0] == '"':
            return "name", 1
        if not word[:1].isalnum():
            return None, 1
        if SLOT.fullmatch(word):
            return ("group" if word.startswith("group") else "name"), 1
        for length in range(min(8, len(self.words) - at), 0, -1):
            if self.known.phrases and self.stems(at, length) in self.known.phrases:
                return "act", length
        if length := self._group_at(at):
            return "group", length
        if length := self._person_at(at):
            return "person", length
        length = 0
        while length < _LONGEST_NAME and self._looks_like_a_name(at + length):
            length += 1
        return ("name", length) if length else (None, 1)

    def _group_at(self, at: int) -> int:
        for length in range(min(_LONGEST_NAME, len(self.words) - at), 0, -1):
            run = self.words[at : at + length]
            if run[0] in ("the", "el", "la", "a") or not all(map(str.isalnum, run)):
                continue
            has_label = not GROUP_WORDS.isdisjoint(run)
            is_a_count = self.word(at + length) in ("times", "minutes", "seconds", "or") and run[-1].isdigit()
            is_an_article = run[-1] == "a" and self.word(at - 1) in ("the", "each", "every", "which", "any")
            plain = not has_label and all(word in self.lexicon or len(word) < 3 for word in run)
            if is_an_article or plain or (is_a_count and self.word(at + length) != "or"):
                continue
            if matching_groups(" ".join(run), self.known.groups) and (
                has_label or self.word(at + length) not in GROUP_WORDS
            ):
                return length
            label = self.tokens[at + length - 1].typed
            if length == 2 and run[0] in GROUP_WORDS and re.fullmatch(r"\d+|[A-HJ-Z]", label):
                return length
        return 0

    def _person_at(self, at: int) -> int:
        word = self.words[at]
        if word in TITLES and (word != "miss" or self.tokens[at].typed == "Miss"):
            name_at = at + 1 + (self.word(at + 1) == ".")
            return name_at - at + max(1, self._person_at(name_at)) if self.word(name_at).isalpha() else 0
        if word not in self.known.name_words:
            is_slip = word.isalpha() and word not in self.lexicon and is_rare(word) and self._is_nearer_a_name(word)
            could_be = word not in self.lexicon and word.isalpha() and word not in _NOT_NAMES
            could_be = could_be and (self._capitalised(at) or is_slip or self.word(at - 1) in _BEFORE_A_SUBJECT)
            return int(could_be and bool(matching_names(word, self.known.people)))
        for length in range(min(_LONGEST_NAME + 2, len(self.words) - at), 1, -1):
            run = self.words[at : at + length]
            if run[-1].isalnum() and all(w.isalnum() or w in "-'" for w in run) and self._is_one_name(at, length):
                return length
        # With a "Teacher 2" or a "Student 10" in the room, these alone are still a role and a number.
        if word == "teacher" or (word.isdigit() and word not in self.known.people):
            return int(word == "teacher" and [self.known.teacher] == matching_names(word, self.known.people))
        is_a_verb = self.word(at - 1) in ("i", "we") and not self._capitalised(at)
        return int(self._is_used_as_a_name(at) or not (word in self.lexicon or is_a_verb))

    def _is_nearer_a_name(self, word: str) -> bool:
        return self.lexicon.mended(word) == word or any(sorted(word) == sorted(name) for name in self.known.name_words)

    def _is_one_name(self, at: int, length: int) -> bool:
        last = self.tokens[at + length - 1].typed
        spelling = " ".join(self.words[at : at + length])
        distinct = len(set(words(spelling))) == len(words(spelling))
        return distinct and last not in ("a", "y") and bool(matching_names(spelling, self.known.people, near=False))

    def _is_used_as_a_name(self, at: int) -> bool:
        """Students are called Will, Hope and Grace."""
        following = self.word(at + 1)
        if self.words[at] in ("student", "speaker") or self.words[at].isdigit():
            return False
        if following == "'s" or (self._capitalised(at) and not self._starts_sentence(at)):
            return True
        if self._starts_sentence(at):
            return following not in _NEVER_AFTER_A_NAME and following not in ("the", "all", "any", "anyone")
        return self.word(at - 1) not in _NEVER_BEFORE_A_NAME and following not in _NEVER_AFTER_A_NAME

    def _looks_like_a_name(self, at: int) -> bool:
        word = self.word(at)
        if not word.isalpha() or word in _NOT_NAMES:
            return False
        if not word.isascii() or (self.known.hide_unknown_words and self._is_unknown(word)):
            return True
        if not self._capitalised(at) or self.tokens[at].typed.isupper() or word in self.known.name_words:
            return False
        if self._starts_sentence(at):
            return (
                word not in self.lexicon
                and self.lexicon.mended(word) == word
                and (is_rare(word) or self.word(at + 1) == "'s")
            )
        return word not in self.lexicon or self.word(at - 1) in _BEFORE_A_NAME or self.word(at + 1) == "'s"

    def _is_unknown(self, word: str) -> bool:
        is_inflected = stem(word) in self.lexicon and word.endswith(("ed", "ing")) and len(word) > 6
        return word not in self.lexicon and not is_inflected and len(word) > 1

    def _capitalised(self, at: int) -> bool:
        return self.capitals_count and self.tokens[at].typed[0].isupper()

    def _starts_sentence(self, at: int) -> bool:
        return at == 0 or self.words[at - 1] in ".?!:¿¡-—–("


def _with_digits(tokens: list[_Token]) -> list[_Token]:
    """Writes "twenty five" as 25. A lone "one" stays a word, since it is seldom a number."""
    language = "es" if _SPANISH.search(" ".join(token.shown for token in tokens)) else "en"
    result: list[_Token] = []
    at = 0
    while at < len(tokens):
        best = (tokens[at], 1)
        for end in range(at + 1, min(at + 4, len(tokens)) + 1):
            run = tokens[at:end]
            if _ORDINAL.fullmatch(run[-1].shown) or not run[0].shown.isalpha():
                break
            digits = alpha2digit(_joined(run, lambda token: token.shown), language, 2)
            if digits.isdigit():
                best = (_Token(_joined(run, lambda token: token.typed), digits, run[0].spaced), len(run))
            elif len(run) == 1 and run[0].shown != "one":
                break
        result.append(best[0])
        at += best[1]
    return result
