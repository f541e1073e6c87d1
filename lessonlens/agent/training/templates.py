"""Reads the wordings and phrase banks, and fills a template at random."""

import random
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from lessonlens.linking.words import fold

FOLDER = Path(__file__).parent
PEOPLE = ("Adaeze", "Bruno", "Corinne", "Dmitri")
GROUPS = ("Group 4", "Blue Table", "Team Falcon")
NEW_ACT = "zibble"
"""Stands for any predicate that the model has never seen."""
STRANGERS = "jordan maria tyler sofia kevin aisha connor olivia marcus wei nadia jose emma raj liam zoe omar".split()  # noqa: SIM905
_FORMS = {"en": ("base", "past", "pp", "ing"), "es": ("base", "past", "plural", "yo", "pp")}
_ACT_WEIGHTS = {
    "s": {
        "turn": 3, "question": 2.2, "help_request": 2.2, "hand_raise": 1.8, "explanation": 1.8, "claim": 1.2,
        "peer_reference": 1.2, "failed_attempt": 1.4, "open_question": 0.4, "closed_question": 0.4,
        "information_request": 0.4, NEW_ACT: 0.4,
    },
    "t": {
        "turn": 1, "question": 1.6, "open_question": 1.6, "closed_question": 1.3, "praise": 1.6, "revoicing": 1.4,
        "restating": 0.7, "press_for_reasoning": 1.5, "press_for_accuracy": 1.3, NEW_ACT: 0.4,
    },
}  # fmt: skip
_JOINERS = {"en": ("or", "about", "in"), "es": ("o", "sobre", "en")}
_PLACEHOLDER = re.compile(r"\{(\w+)(?:\.(\w+))?\}")


@dataclass(frozen=True)
class Template:
    question: str
    programs: tuple[str, ...]
    language: str


@cache
def templates() -> list[Template]:
    found = []
    for path in sorted(FOLDER.glob("wordings/*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            question, arrow, programs = line.partition(" => ")
            if arrow:
                found.append(Template(question, tuple(programs.split(" || ")), path.suffixes[0][1:]))
    return found


@cache
def bank(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / "phrases" / f"{name}.toml").read_text(encoding="utf-8"))


def question_words() -> set[str]:
    """Every word in the wordings, but for the topics: those are a lesson's words, not a question's."""
    texts = [template.question for template in templates()] + [str(bank("follow_ups"))]
    texts += [str({**bank(language), "topics": []}) for language in _FORMS]
    return set(re.findall(r"[a-z]+(?:'(?:t|m|ve|re|d|ll)\b)?", fold(_PLACEHOLDER.sub(" ", " ".join(texts)))))


@dataclass
class Filler:
    """One draw of the placeholders, shared by a question and its program."""

    chance: random.Random
    language: str
    silent_acts: bool = True
    compound_acts: bool = True
    values: dict[str, str] = field(default_factory=dict)
    _acts: dict[str, list[str]] = field(default_factory=dict)
    _modifiers: dict[str, str] = field(default_factory=dict)

    def phrase(self, kind: str) -> str:
        return str(self.chance.choice(bank(self.language)[kind]))

    def question(self, template: str) -> str:
        chosen = self._alternatives(template.replace("yes/no", "yes\0no"))
        filled = _PLACEHOLDER.sub(lambda m: self._act_phrase(m[1], m[2]) if m[2] else self._value(m[1]), chosen)
        return filled.replace("\0", "/")

    def program(self, template: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._value(match[1]), template)

    def _alternatives(self, text: str) -> str:
        return re.sub(r"\[([^\[\]]*)\]", lambda match: self.chance.choice(match[1].split("/")), text)

    def _value(self, name: str) -> str:
        while name not in self.values:
            value = self._draw(name)
            if name[0] in "Nst" or value not in self.values.values():
                self.values[name] = value
        return self.values[name]

    def _draw(self, name: str) -> str:
        chance = self.chance
        match name[0]:
            case "P" if chance.random() < 0.1:
                return chance.choice([str.title, str.lower])(chance.choice(STRANGERS))
            case "P":
                return chance.choice(PEOPLE)
            case "G":
                return chance.choice(GROUPS)
            case "A" | "T" | "L":
                text = self._alternatives(self.phrase({"A": "activities", "T": "topics", "L": "languages"}[name[0]]))
                return text.title() if name[0] != "L" and chance.random() < 0.07 else text
            case "N" if name.endswith("2"):
                return str(int(self._value(name[:-1])) + chance.choice([1, 2, 5, 5, 10, 10, 15, 20]))
            case "N":
                return str(chance.choice([2, 3, 3, 4, 5, 5, 10, 15, 20, chance.randint(2, 12), chance.randint(2, 60)]))
        return self._draw_act(name)

    def _draw_act(self, name: str) -> str:
        taken = {act for acts in self._acts.values() for act in acts} | (set() if self.silent_acts else {"hand_raise"})
        weights = {act: weight for act, weight in _ACT_WEIGHTS[name[0]].items() if act not in taken}
        act, other = self.chance.choices(list(weights), list(weights.values()), k=2)
        self._acts[name] = [act]
        roll = self.chance.random() if self.compound_acts else 1
        _, about, in_ = _JOINERS[self.language]
        if roll < 0.04 and len({act, other} - {"turn"}) == 2:
            self._acts[name].append(other)
            return f"({act} | or {other})"
        if roll < 0.11 and act != "hand_raise":
            kind, joiner, stage = ("T", about, "about") if roll < 0.09 else ("L", in_, "in_language")
            text = self._value(f"{kind}_{name}")
            article = "the " if kind == "T" and self.language == "en" and self.chance.random() < 0.4 else ""
            self._modifiers[name] = f" {joiner} {article}{text}"
            return f'({act} | {stage} "{text}")'
        return act

    def _act_phrase(self, name: str, form: str) -> str:
        self._value(name)
        phrases = [self._wording(act, form) for act in self._acts[name]]
        return f" {_JOINERS[self.language][0]} ".join(phrases) + self._modifiers.get(name, "")

    def _wording(self, act: str, form: str) -> str:
        if act == NEW_ACT:
            return act
        options = bank(self.language)["acts"][act]["nouns" if form.startswith("noun") else "verbs"]
        option = self.chance.choices(options, [1 / (rank + 5) for rank in range(len(options))])[0]
        if form.startswith("noun"):
            return self._alternatives(option.split("|")[form == "nouns"].replace("yes/no", "yes\0no"))
        *forms, last = option.replace("yes/no", "yes\0no").split("|")
        last, _, rest = last.partition(" ")
        return self._alternatives(f"{[*forms, last][_FORMS[self.language].index(form)]} {rest}".strip())
