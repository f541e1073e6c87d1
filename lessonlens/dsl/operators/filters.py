"""Filters on who, what and how much."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import COMPARISON, MEASURE, Kind, condition, operator
from lessonlens.dsl.values import FACT, LESSON, MEMBER, TURN, Facts, Figures, Names, World, settled

COLUMNS = {"time": "seconds", "words": "words"}
_COMPARISONS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "more_than": pl.Expr.gt,
    "at_least": pl.Expr.ge,
    "less_than": pl.Expr.lt,
    "at_most": pl.Expr.le,
    "exactly": pl.Expr.eq,
}


def compared(frame: pl.LazyFrame, column: str, comparison: str, bound: Figures) -> pl.LazyFrame:
    """Adds `holds`. Both sides are rounded, since 0.1 + 0.2 seconds is 0.3 seconds."""
    holds = _COMPARISONS[comparison](pl.col(column).cast(pl.Float64).round(6), pl.col("bound").round(6))
    return frame.join(bound.frame.select("case", bound="value"), on="case").with_columns(holds=holds).drop("bound")


def complement(facts: Facts, kept: Facts) -> Facts:
    """What `not` makes of a filter's result."""
    population = facts.population
    if kept.population is not population:
        population = settled(population.join(kept.population, on=MEMBER, how="anti"))
    return replace(facts, frame=settled(facts.frame.join(kept.frame, on=FACT, how="anti")), population=population)


def members(world: World, names: Names) -> pl.LazyFrame:
    if names.members is not None:
        return names.members
    return world.people.join(names.frame, left_on=["case", names.kind], right_on=["case", "key"], how="semi").select(
        MEMBER
    )


@operator("or", Kind.FACTS, Kind.FACTS, gives=Kind.FACTS, reads="{0} or {1}")
def either_facts(world: World, facts: Facts, others: Facts) -> Facts:
    """The facts of both."""
    return replace(
        facts,
        frame=pl.concat([facts.frame, others.frame.join(facts.frame, on=FACT, how="anti")]),
        population=pl.concat([facts.population, others.population]).unique(MEMBER),
        links=facts.links + others.links,
    )


@condition("by", Kind.PEOPLE, reads="by {1}")
def by(world: World, facts: Facts, people: Names) -> Facts:
    """Those that these people did. It also sets whom `who_not` and `per student` list."""
    listed = members(world, people)
    counted = pl.col("role").is_in(sorted(people.unnamed_roles))
    strays = facts.strays
    if people.unnamed_roles != {"teacher"}:
        strays = (world.unnamed(facts.where(~counted)),)
    if "student" in people.unnamed_roles:
        world.unattributed.append(facts.frame.filter(~counted, pl.col("role") == "unknown").select(FACT))
    if people.is_all_in_roles:
        return replace(facts.where(counted), population=facts.population.filter(counted), strays=strays)
    unnamed = facts.frame.filter(pl.col("person").is_null(), counted)
    return replace(
        facts,
        frame=pl.concat([facts.frame.join(listed, on=MEMBER, how="semi"), unnamed]),
        population=facts.population.join(listed, on=MEMBER, how="semi"),
        strays=strays,
    )


@operator(
    "recipient",
    Kind.FACTS,
    gives=Kind.FACTS,
    reads="{0} received",
    needs={"names"},
    columns="recipient recipient_role addressed",
)
def recipient(world: World, facts: Facts) -> Facts:
    """Gives each fact to whom it was addressed: its second argument.

    Failing that, praise, revoicing and restating go to whoever spoke just before, and the rest to whoever spoke next.
    """
    frame = facts.frame.with_columns(
        person="recipient", role="recipient_role", could_be_anyones=pl.col("recipient").is_null()
    )
    return replace(facts, frame=frame, population=world.people)


@condition("with", Kind.FACTS, reads="involving {1}", columns="turn sort")
def with_facts(world: World, facts: Facts, others: Facts) -> Facts:
    """Those that are among the others, or whose turn holds one of them that is of another kind."""
    partners = others.frame.select(*LESSON, cited="row", turn="turn", other_sort="sort")
    in_turn = facts.frame.join(partners, on=TURN).filter(pl.col("sort") != pl.col("other_sort"))
    same = facts.frame.join(others.frame, on=FACT, how="semi").select(*FACT, cited="row")
    return facts.linked(pl.concat([in_turn.select(*FACT, "cited"), same]), others)


@condition("about", Kind.TOPIC, reads="mentioning {1}", needs={"text"}, columns="origin")
def about(world: World, facts: Facts, topic: str) -> Facts:
    """Those whose turn mentions the topic, in any inflection. A silent fact is matched by its value."""
    return facts.where(world.picks("origin", "TOPIC", topic))


@condition("in_language", Kind.LANGUAGE, reads="in {1}", needs={"language"}, columns="origin")
def in_language(world: World, facts: Facts, language: str) -> Facts:
    """Those spoken in the language, given by its name or tag."""
    return facts.where(world.picks("origin", "LANGUAGE", language))


@condition("where", MEASURE, COMPARISON, Kind.NUMBER, reads="of {1} {2} {3}")
def where(world: World, facts: Facts, measure: str, comparison: str, bound: Figures) -> Facts:
    """Those whose length, in time or in words, compares so."""
    frame = compared(facts.frame, COLUMNS[measure], comparison, bound)
    return replace(facts, frame=frame.filter("holds").drop("holds"))


@condition("in_every_lesson", reads="in every lesson of their class", needs={"names"})
def in_every_lesson(world: World, facts: Facts) -> Facts:
    """Those of people who have one in every lesson of their class."""
    classes = world.lessons.select(*LESSON, held=pl.len().over("case", "class"))
    regulars = (
        facts.frame.join(classes, on=LESSON)
        .group_by("case", "person")
        .agg(always=pl.col("lesson").n_unique() == pl.col("held").max())
        .filter("always")
    )
    return replace(facts, frame=facts.frame.join(regulars, on=["case", "person"], how="semi"))


@operator("longest", Kind.FACTS, gives=Kind.FACTS, reads="the longest of the {0}", needs={"ends"}, is_superlative=True)
def longest(world: World, facts: Facts) -> Facts:
    """The longest in time, with any ties."""
    return facts.where(pl.col("seconds") == pl.col("seconds").max().over(facts.keys))


@operator(
    "shortest", Kind.FACTS, gives=Kind.FACTS, reads="the shortest of the {0}", needs={"ends"}, is_superlative=True
)
def shortest(world: World, facts: Facts) -> Facts:
    """The shortest in time, with any ties."""
    return facts.where(pl.col("seconds") == pl.col("seconds").min().over(facts.keys))
