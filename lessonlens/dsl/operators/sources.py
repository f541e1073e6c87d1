"""Where a pipeline starts. The checker puts these in for words, strings and numbers."""

import polars as pl

from lessonlens.dsl.declarations import Kind, operator
from lessonlens.dsl.values import FACT, MEMBER, TURN, Facts, Figures, Names, World
from lessonlens.schema.vocabulary import QUESTIONS

ROLES = {"students": ("student",), "teacher": ("teacher",), "everyone": ("student", "teacher", "unknown")}


@operator("", None, gives=Kind.FACTS, reads="{0}")
def facts_of(world: World, predicate: str) -> Facts:
    if predicate not in ("wait", "pause"):
        recorded = ("lesson",) if predicate == "lesson" else world.recorded[predicate]
        return Facts(world.facts.filter(pl.col("predicate").is_in(recorded)), world.people)
    turns = facts_of(world, "turn").frame
    pauses = Facts(turns.filter(pl.col("gap").is_not_null()).with_columns(seconds="gap"), world.people)
    if predicate == "pause":
        return Facts(pauses.frame.with_columns(seconds="quiet"), world.people)
    closing = world.facts.filter(pl.col("predicate").is_in(QUESTIONS), "ends_turn").select(*TURN, cited="row")
    waits = pauses.where(pl.col("role") == "teacher")
    return waits.linked(waits.frame.select(*FACT, "lesson", "turn").join(closing, on=TURN))


def _people(world: World, who: pl.Expr, unnamed_roles: tuple[str, ...] = ()) -> Names:
    members = world.people.filter(who)
    keys = members.select("case", key="person").unique()
    roles = frozenset(unnamed_roles)
    return Names(
        keys, world.no_evidence, members=members.select(MEMBER), unnamed_roles=roles, is_all_in_roles=bool(roles)
    )


@operator("", None, gives=Kind.NAMES, reads="{0}")
def people_in_role(world: World, role: str) -> Names:
    return _people(world, pl.col("role").is_in(ROLES[role]), ROLES[role])


@operator("", None, gives=Kind.NAMES, reads="{0}", needs={"names"})
def people_named(world: World, name: str) -> Names:
    return _people(world, world.picks("member", "NAME", name))


@operator("", None, gives=Kind.NUMBER, reads="{0}")
def constant(world: World, number: float) -> Figures:
    return Figures(world.cases.with_columns(value=pl.lit(number, pl.Float64)), world.no_evidence)
