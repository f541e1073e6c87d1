"""What a model is given: a question with slots in place of names, and the grammar to answer under."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from lessonlens.agent.plausibility import require_plausible, with_recipients
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.grammar import Grammar
from lessonlens.dsl.syntax import Program, ProgramError, parse
from lessonlens.linking.languages import language_of
from lessonlens.linking.question import KnownNames, LinkedQuestion, Slots, link
from lessonlens.linking.spelling import Lexicon
from lessonlens.linking.words import fold
from lessonlens.schema.vocabulary import VOCABULARY, extended

_WORD_OR_STRING = re.compile(r'"(?:[^"\\]|\\.)*"|[a-z][a-z0-9_]*')
CORE_PREDICATES = tuple(name for name, entry in VOCABULARY.items() if not entry.phrases)
"""Those that a model knows by name. The rest reach it as slots."""


@dataclass(frozen=True)
class Task:
    question: LinkedQuestion
    previous: str | None = None
    """For a follow-up: the program before it, with slots in place of its strings."""

    @property
    def text(self) -> str:
        return f"{self.previous} ; {self.question.text}" if self.previous else self.question.text

    @cached_property
    def acts(self) -> dict[str, str]:
        return {slot: name for slot, name in self.question.slots.texts.items() if slot.startswith("act")}

    @property
    def grammar(self) -> Grammar:
        return Grammar((*CORE_PREDICATES, *self.acts), tuple(self.question.spans))

    def accept(self, written: str) -> Program:
        """Checks a model's program, and only then puts the real names back, so that no error can quote one."""
        program = with_recipients(parse(written), self.acts)
        if program.scope:
            raise ProgramError("leave out `lessons`; they are already chosen")
        if isinstance(call := check(program, extended(self.acts)), Call):
            require_plausible(call, self.acts)
        return parse(renamed(str(program), self.acts)).with_texts(self._typed)

    def _typed(self, text: str) -> str:
        spans = self.question.spans
        if fold(text) in spans:
            return spans[fold(text)]
        if language_of(text):
            return text
        raise ProgramError(f'"{text}" is not in the question', None, text, [f'"{span}"' for span in spans])


def renamed(program: str, words: dict[str, str]) -> str:
    """Swaps whole words outside strings."""
    return _WORD_OR_STRING.sub(lambda match: words.get(match[0], match[0]), program)


def make_task(question: str, known: KnownNames, lexicon: Lexicon, previous: Program | None = None) -> Task:
    slots = Slots()
    if previous is None:
        return Task(link(question, known, lexicon, slots))
    hidden = str(replace(previous, scope=()).with_texts(lambda text: slots.add_text(text, known)))
    used = [
        word for word in _WORD_OR_STRING.findall(hidden) if word in known.vocabulary and word not in CORE_PREDICATES
    ]
    hidden = renamed(hidden, {word: slots.add("act", word) for word in used})
    return Task(link(question, known, lexicon, slots), hidden)
