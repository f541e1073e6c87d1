"""A learner's message, through their state and the rules, to what they are shown next."""

import threading
import time
from collections.abc import Mapping
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from lessonlens.affect.controller import gate
from lessonlens.affect.fusion import MODALITIES, attention_in, fuse
from lessonlens.affect.personalizing import Choice, choose, is_help
from lessonlens.affect.rule_base import RuleBase, Situation
from lessonlens.affect.signals import SIGNALS, Signal, features, head
from lessonlens.affect.states import STATES, Array, weights_folder
from lessonlens.affect.text import text_encoder
from lessonlens.archive.store import Archive
from lessonlens.archive.teaching_log import Logged, TeachingLog
from lessonlens.perception.languages import sentence_languages
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.errors import InputError
from lessonlens.schema.teaching import MAIN, Affect, Next, Step, Suggestion

_A_SITTING = 1800
"""Seconds. Older steps say nothing of how a learner is now."""
_STEPS_AFTER_HELP = 3
_CHECK_IN = Suggestion(
    action="check_in", rule=None, why="Asking is gentler than guessing, and helps a learner take stock."
)
_NOT_ENGLISH = "The text encoder knows only English, so nothing is suggested."


class Sensed(NamedTuple):
    chances: Array
    words: list[str]
    weights: dict[str, float]
    is_foreign: bool

    @property
    def state(self) -> str:
        return STATES[self.chances.argmax()]


def sense(text: str | None, signals: Mapping[Signal, bytes] = {}, explain: bool = False) -> Sensed:
    if not ((text := (text or "").strip()) or signals):
        raise InputError("there is no text to read")
    chances, folder = np.full((len(MODALITIES), len(STATES)), np.nan, np.float32), weights_folder()
    words, is_foreign = [], False
    if text:
        chances[0], (language, telling) = text_encoder().hear(text), sentence_languages([text], ())[0]
        words = text_encoder().words_behind(text) if explain else []
        is_foreign = language not in ("en", "und", None) and telling > 1
    if not signals:
        return Sensed(chances[0], words, {"text": 1.0}, is_foreign)
    for signal, file in signals.items():
        chances[MODALITIES.index(signal)] = head(folder, signal).chances(features(signal, file))
    (fused,), (weights,) = fuse(chances[None], attention_in(folder))
    words = words if text and chances[0].argmax() == fused.argmax() else []
    return Sensed(
        fused, words, {name: round(float(w), 3) for name, w in zip(MODALITIES, weights, strict=True) if w}, is_foreign
    )


class Tutor:
    def __init__(self, archive: Archive, sandbox: Sandbox) -> None:
        self._archive, self.log = archive, TeachingLog(archive)
        self._rule_base = lru_cache(maxsize=2)(lambda files: RuleBase(files, sandbox))
        self._usable = lru_cache(maxsize=2)(_without_conflicts)
        self._one_step = threading.Lock()

    @property
    def rule_base(self) -> RuleBase:
        return self._rule_base(self._archive.rule_files("teaching"))

    def usable_rules(self) -> RuleBase:
        return self._usable(self.rule_base)

    def affect(self, sensed: Sensed, situation: Situation, is_gated: bool = True) -> Affect:
        passed, reason = gate(sensed.chances, self._archive.policy) if is_gated else ("rules", None)
        if sensed.is_foreign:
            passed, reason = "deferred", _NOT_ENGLISH
        rules = self.usable_rules().suggesting(situation) if passed == "rules" else []
        best = {rule.suggests: rule for rule in reversed(rules)}
        suggestions = [
            Suggestion(action=rule.suggests, rule=rule.name, why=f"For {rule.plural}. {rule.because}")
            for rule in rules
            if rule.suggests and best[rule.suggests] is rule
        ]
        return Affect(
            state=sensed.state,
            probabilities=dict(zip(STATES, sensed.chances.astype(float).round(6).tolist(), strict=True)),
            suggestions=[_CHECK_IN] if passed == "fallback" else suggestions,
            gate=passed,
            reason=reason,
            words=sensed.words,
            weights=sensed.weights,
        )

    def step(self, step: Step) -> Next:
        sensed, policy = sense(step.text, self._allowed(step), step.explain), self._archive.policy
        with self._one_step:
            earlier = self.log.of_learner(step.learner, time.time() - _A_SITTING)
            shown = [one.shown for one in earlier if one.item == step.item.id]
            lasted = 1 + len(
                list(takewhile(lambda one: (one.state, one.gate) == (sensed.state, "rules"), earlier[::-1]))
            )
            tries = len(shown) if step.repetitions is None else step.repetitions
            if step.condition == "neural_only":
                affect = self.affect(sensed, Situation(sensed.state), is_gated=False)
                choice = choose(step.item, affect.suggestions, shown, was_helped=False, is_steady=True)
            else:
                affect = self.affect(
                    sensed, Situation(sensed.state, step.item.difficulty, tries, step.recent_score, lasted)
                )
                was_helped = any(is_help(one.shown) for one in earlier[-_STEPS_AFTER_HELP:])
                choice = choose(step.item, affect.suggestions, shown, was_helped, lasted >= policy.affect.steady_after)
                choice = choice._replace(why=affect.reason or choice.why or "No rule covers this situation.")
            if step.condition == "control":
                affect.suggestions, choice = (
                    [],
                    Choice(MAIN, None, None, "In the control condition nothing is adapted."),
                )
            about = (
                step.learner,
                step.item.id,
                step.condition,
                affect.state,
                affect.probabilities[affect.state],
                affect.gate,
            )
            number = self.log.add(Logged(*about, choice.action, choice.rule, choice.show, choice.why))
        content = {MAIN: step.item.content, **{str(name): text for name, text in step.item.variants.items()}}[
            choice.show
        ]
        return Next(id=number, content=content, affect=affect, **choice._asdict())

    def _allowed(self, step: Step) -> dict[Signal, bytes]:
        settings, signals = (
            self._archive.policy.affect,
            {name: file for name in SIGNALS if (file := getattr(step, name))},
        )
        for signal in signals:
            if not getattr(settings, signal):
                raise InputError(
                    f"reading a state from the {signal} is off in the school's policy, and the EU bans it in education"
                )
            if not (settings.consent and step.learner in settings.consent.learners):
                raise InputError(f"the school's policy records no consent for this learner's {signal}")
        return signals


def _without_conflicts(rules: RuleBase) -> RuleBase:
    """With one, the order of the rules would decide what a learner sees."""
    if (problems := rules.problems()).conflicts:
        raise InputError(f"the teaching rules need mending. {next(problems.lines())}")
    return rules
