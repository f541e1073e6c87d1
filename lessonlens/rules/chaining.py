"""Fires one rule over some lessons. Rules fire in order, so one pass derives all that follows from the facts."""

from dataclasses import dataclass

import polars as pl

from lessonlens.dsl.job import MATCH, SETTLED_FROM
from lessonlens.dsl.lesson_set import LessonSet
from lessonlens.dsl.packing import make_jobs
from lessonlens.dsl.resolving import bind
from lessonlens.rules.loading import Library
from lessonlens.rules.statements import FOUND, Clause, Rule
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.answers import Deferral
from lessonlens.schema.facts import COUNTS_FROM
from lessonlens.schema.policy import Policy

_ROWS, _TEXTS = pl.List(pl.UInt32), pl.List(pl.String)
CHAINS = pl.Schema({"row": pl.UInt32(), "facts": _ROWS, "rules": _TEXTS, "doubts": _TEXTS})
"""For each derived fact: the stored facts under it, the rules that led to it, and what speaks against it."""
_NEGLIGIBLE = 0.015
_NO_ROSTER = "it lists only those who spoke; import it again with --roster FILE --replace"


@dataclass(frozen=True)
class Fired:
    facts: pl.DataFrame
    """With a lesson set's columns and a chain's."""
    unobserved: dict[str, str]
    """The lessons in which the rule can't tell, and why."""


@dataclass(frozen=True)
class Firing:
    rule: Rule
    lessons: LessonSet
    chains: pl.DataFrame
    library: Library
    policy: Policy
    sandbox: Sandbox

    def fire(self) -> Fired:
        found, unobserved = self._found()
        with_it = self.lessons.with_derived(FOUND, found, {})
        for clause in self.rule.of("unless", "citing", "against") if found.height else ():
            matches = self._matches(clause, with_it)[0].sort("person").unique("origin", keep="first")
            found = _tested(found, clause, matches.select(row="origin", hit="chance", holds="stands", more="cited"))
        found = self._with_chains(self._with_support(found))
        return Fired(found.filter(pl.col("confidence") >= _NEGLIGIBLE).sort("row"), unobserved)

    def _matches(self, clause: Clause, lessons: LessonSet) -> tuple[pl.DataFrame, dict[str, str]]:
        call = self.library.calls[self.rule.name, clause]
        bindings = bind(call, lessons)
        matches = self.sandbox.outcome(make_jobs(call, lessons, bindings, derives=True)).get("matches")
        left_out = {lesson: why for lesson, (_, why) in bindings.left_out.items()}
        for part, why in bindings.failed.items():
            cause = why.text.rstrip(".") if isinstance(why, Deferral) else f"“{why.text}” fits more than one thing"
            left_out |= {header.lesson: cause for header in lessons.parts[part]}
        return pl.DataFrame(schema=MATCH) if matches is None else matches.cast(MATCH), left_out

    def _found(self) -> tuple[pl.DataFrame, dict[str, str]]:
        rule, lessons = self.rule, self.lessons
        required, optional = ([self._matches(clause, lessons) for clause in rule.of(word)] for word in ("when", "also"))
        unobserved = {lesson: why for _, left_out in reversed(required) for lesson, why in left_out.items()}
        if not required:
            unobserved = {key: why for key, why in optional[0][1].items() if all(key in out for _, out in optional)}
        if rule.subject == "each_student":
            unobserved = {h.lesson: _NO_ROSTER for h in lessons.headers if not h.everyone_listed} | unobserved
        matches = pl.concat([found for found, _ in required + optional]).sort(
            "stands", "chance", "origin", "person", maintain_order=True
        )
        matches = matches.unique(["origin", "person"], keep="last", maintain_order=True)
        own = lessons.facts[matches["origin"]].with_columns(matches.drop("origin"))
        # Where a school's own file has looked for this predicate, its facts stand in for the rule's.
        given = [header.lesson for header in lessons.headers if rule.name in header.observed]
        stated = lessons.facts.filter(pl.col("predicate") == rule.name, pl.col("lesson").is_in(given))
        stated = stated.with_columns(chance=1.0, stands=True, cited=pl.lit([], _ROWS))
        own = self._for_its_subject(own.filter(~pl.col("lesson").is_in([*unobserved, *given])))
        rows = pl.int_range(pl.len(), dtype=pl.UInt32) + lessons.facts.height
        found = pl.concat([own.cast(stated.schema).select(stated.columns), stated]).sort("order", "person", "row")
        return found.with_columns(
            core=pl.concat_list("row", "cited"),
            cited=pl.lit([], _ROWS),
            doubts=pl.lit([], _TEXTS),
            row=rows,
            origin=rows,
            predicate=pl.lit(FOUND, pl.Categorical),
            sort=pl.lit(rule.name, pl.Categorical),
            confidence=1.0,
            kind_confidence=pl.lit(None, pl.Float64),
            caution=pl.lit(None, pl.Categorical),
        ), {lesson: why for lesson, why in unobserved.items() if lesson not in given}

    def _for_its_subject(self, found: pl.DataFrame) -> pl.DataFrame:
        if self.rule.subject == "each_student":
            students = self.lessons.people.filter(role="student").select("lesson", "person", "role")
            return found.drop("person", "role").join(students, on="lesson").with_columns(could_be_anyones=False)
        if self.rule.subject == "class":
            return found.with_columns(pl.lit(None).alias(c) for c in ("person", "role")).with_columns(
                could_be_anyones=False
            )
        return found.with_columns(could_be_anyones=pl.col("could_be_anyones") & pl.col("person").is_null())

    def _with_support(self, found: pl.DataFrame) -> pl.DataFrame:
        """Equation 7, as a product. It can't see doubt in what is absent, so the resamplings' share bounds it."""
        weights = self.policy.support
        parts = pl.concat(
            found.select("row", part=column, weight=weight).explode("part").drop_nulls()
            for column, weight in (("core", 1.0), ("cited", weights.cited_weight))
        ).join(self.lessons.facts.select("predicate", "confidence", "caution", part="row"), on="part")
        settled = pl.when(pl.col("confidence") >= SETTLED_FROM).then(1.0).otherwise("confidence")
        # Several facts of one kind are alternatives, so only the surest is a factor.
        surest = parts.group_by("row", "predicate").agg(factor=settled.max() ** pl.col("weight").max())
        product = surest.group_by("row").agg(pl.col("factor").product())
        cautions = parts.group_by("row").agg(cautions=pl.col("caution").cast(pl.String).drop_nulls().unique().sort())
        support = pl.min_horizontal("factor", "chance") * weights.contradiction ** pl.col("doubts").list.len()
        # A caution makes a fact doubtful. It is no reason to believe the opposite.
        support = pl.max_horizontal(
            support * weights.caution ** pl.col("cautions").list.len(), support.clip(0, COUNTS_FROM)
        )
        return (
            found.join(product, on="row")
            .join(cautions, on="row")
            .with_columns(
                predicate=pl.lit(self.rule.name),
                confidence=pl.when("stands").then(support).otherwise(support.clip(0, COUNTS_FROM - 0.01)).round(3),
                doubts=pl.concat_list("doubts", "cautions"),
            )
        )

    def _with_chains(self, found: pl.DataFrame) -> pl.DataFrame:
        parts = found.select("row", part=pl.concat_list("core", "cited")).explode("part")
        under = (
            parts.join(self.chains.rename({"row": "part"}), on="part", how="left")
            .with_columns(pl.col("facts").fill_null(pl.concat_list("part")))
            .group_by("row")
            .agg(pl.col("facts", "rules", "doubts").explode().drop_nulls().unique().sort())
        )
        return found.join(under, on="row", suffix="_under").select(
            *self.lessons.facts.columns,
            "facts",
            rules=pl.concat_list("rules", pl.lit(self.rule.name)),
            doubts=pl.concat_list("doubts", "doubts_under").list.unique(maintain_order=True),
        )


def _tested(found: pl.DataFrame, clause: Clause, matches: pl.DataFrame) -> pl.DataFrame:
    holds = pl.col("holds").fill_null(False)
    changes = {
        "unless": {"chance": pl.col("chance") * (1 - pl.col("hit").fill_null(0)), "stands": pl.col("stands") & ~holds},
        "citing": {"cited": pl.when(holds).then(pl.concat_list("cited", "more")).otherwise("cited")},
        "against": {"doubts": pl.when(holds).then(pl.concat_list("doubts", pl.lit(clause.text))).otherwise("doubts")},
    }
    return found.join(matches, on="row", how="left").with_columns(**changes[clause.keyword]).select(found.columns)
