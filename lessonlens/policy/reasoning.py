"""Forward chaining under the policy. A withheld fact is never among those that a program or a later rule can reach."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import polars as pl

from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.policy.alerts import too_few_sources, with_verdicts
from lessonlens.policy.cautions import cautioned
from lessonlens.rules.chaining import CHAINS, Firing
from lessonlens.rules.loading import Library
from lessonlens.rules.statements import Rule
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.policy import Policy

Decisions = Mapping[tuple[str, str, str], bool]
"""Whether a teacher confirmed a recommendation, by lesson, the rule's version and the person's key."""
WAITING = "it waits for a teacher's confirmation"
_WORTH_MENTIONING = 0.1


class Reasoner:
    def __init__(
        self,
        lessons: LessonSet,
        library: Library,
        policy: Policy,
        decisions: Decisions,
        sandbox: Sandbox,
        is_spelled_right: Callable[[str], bool],
    ) -> None:
        self.library, self.policy, self.sandbox, self._decisions = library, policy, sandbox, decisions
        self.is_spelled_right = is_spelled_right
        self.lessons = cautioned(lessons, policy)
        self.chains = pl.DataFrame(schema=CHAINS)
        self.withheld: dict[str, pl.DataFrame] = {}
        """For each rule that has fired, what it derived in vain, with the reason in `withheld`."""
        self._lock = threading.Lock()

    @cached_property
    def without_agreement(self) -> dict[str, str]:
        return too_few_sources(self.lessons, self.policy)

    def derive(self, predicates: Iterable[str]) -> LessonSet:
        """Fires the rules that these rest on, each once."""
        with self._lock:
            for rule in self.library.needed(predicates):
                if rule.name not in self.withheld:
                    self._fire(rule)
            return self.lessons

    def _fire(self, rule: Rule) -> None:
        fired = Firing(rule, self.lessons, self.chains, self.library, self.policy, self.sandbox).fire()
        facts = fired.facts.with_columns(withheld=pl.lit(None, pl.String))
        if rule.of("alert"):
            facts = with_verdicts(facts, self.lessons, self.policy)
        if rule.is_recommendation and self.policy.recommendations.need_confirmation:
            facts = self._as_decided(rule, facts)
        rows = pl.int_range(pl.len(), dtype=pl.UInt32) + self.lessons.facts.height
        admitted = facts.filter(pl.col("withheld").is_null()).with_columns(row=rows, origin=rows)
        self.chains = pl.concat([self.chains, admitted.select(CHAINS.names())])
        self.lessons = self.lessons.with_derived(rule.name, admitted, fired.unobserved)
        self.withheld[rule.name] = facts.drop_nulls("withheld").filter(pl.col("confidence") >= _WORTH_MENTIONING)

    def _as_decided(self, rule: Rule, facts: pl.DataFrame) -> pl.DataFrame:
        people = self.lessons.people.select("lesson", "person", "key")
        decided = [self._decisions.get((lesson, rule.version, key)) for lesson, _, key in people.iter_rows()]
        people = people.drop("key").with_columns(confirmed=pl.Series(decided, dtype=pl.Boolean))
        facts = facts.filter(pl.col("confidence") >= COUNTS_FROM).join(people, on=["lesson", "person"])
        return facts.filter(pl.col("confirmed").fill_null(True)).with_columns(
            confidence=pl.when("confirmed").then(1.0).otherwise("confidence"),
            withheld=pl.coalesce("withheld", pl.when(pl.col("confirmed").is_null()).then(pl.lit(WAITING))),
        )
