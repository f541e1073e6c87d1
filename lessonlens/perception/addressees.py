"""Which student a teacher's sentence is for."""

import re
from collections import Counter

from lessonlens.linking.names import TITLES
from lessonlens.linking.spelling import frequency
from lessonlens.linking.words import UNSPACED, fold, words
from lessonlens.perception.speech import Speech
from lessonlens.schema.facts import A_STUDENT, THE_CLASS
from lessonlens.schema.lessons import Person

_EVERYDAY_WORD = 4.8  # on the Zipf scale: Will, Hope and May are; Ben and Grace are not
_WORD = re.compile(r"(\w+)(['’]s\b)?")


class Addressees:
    def __init__(self, speech: Speech, people: list[Person]) -> None:
        self._speech = speech
        students = [person.name for person in people if person.role == "student"]
        parts = {name: {word for word in words(name) if word not in TITLES and len(word) > 1} for name in students}
        uses = Counter(word for own in parts.values() for word in own)
        self._by_word = {
            word: [name for name in students if word in parts[name]]
            for word in uses
            if not word.isdigit() and word not in ("speaker", "student")
        }

    def praised(self, index: int, whom: str) -> tuple[str, ...]:
        if whom == "class":
            return (THE_CLASS,)
        if whom == "last":
            # A coder's plain "praise" comes here too, and may well hold a name.
            return tuple(self._named(index, addressed_only=True)) or (self.last_student(index) or A_STUDENT,)
        turn = self._speech.sentences[index][0]
        near = (at for step in range(4) for at in (index - step, index + step) if 0 <= at < len(self._speech.sentences))
        in_turn = (self._named(at) for at in near if self._speech.sentences[at][0] is turn)
        return tuple(next(filter(None, in_turn), [A_STUDENT]))

    def called(self, index: int) -> str:
        turn, named = self._speech.sentences[index][0], self._named(index)
        following = self._student_of(turn.number + 1)
        if named:
            return following if following in named else named[-1]
        is_last = all(later is not turn for later, _ in self._speech.sentences[index + 2 : index + 3])
        return following if following and is_last else A_STUDENT

    def last_student(self, index: int) -> str | None:
        return self._student_of(self._speech.sentences[index][0].number - 1)

    def _student_of(self, number: int) -> str | None:
        if not 1 <= number <= len(self._speech.turns):
            return None
        speaker = self._speech.turns[number - 1].speaker
        return speaker.name if speaker.role == "student" else None

    def _named(self, index: int, addressed_only: bool = False) -> list[str]:
        """Those spoken to, as in "Nice, Ana, you built on what Ben said"; failing that, those spoken of."""
        turn, sentence = self._speech.sentences[index]
        text, beside = sentence.text, (self._student_of(turn.number - 1), self._student_of(turn.number + 1))
        addressed: list[str] = []
        subjects: list[str] = []
        owners: list[str] = []
        for match in _WORD.finditer(text):
            word = fold(match[1])
            before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
            set_off = not after[:1].isalnum() and not before[-1:].isalnum()
            in_lower_case = match[1].islower() and not text.islower()
            if word not in self._by_word or in_lower_case:
                continue
            if frequency(word) > _EVERYDAY_WORD and not set_off and (not before or match[1].islower()):
                continue
            names = self._by_word[word]
            names = [name for name in names if name in beside] if len(names) > 1 else names
            joined = bool(re.match(r"(and|y) [A-ZÁ-Ú]", after) or re.search(r"[A-ZÁ-Ú]\w+,? (and|y)$", before))
            (owners if match[2] else addressed if set_off or joined else subjects).extend(names[:1] * (len(names) == 1))
        subjects += [names[0] for word, names in self._by_word.items() if UNSPACED.match(word) and word in text]
        return list(dict.fromkeys(addressed if addressed_only else addressed or subjects[:1] or owners[:1]))
