"""From facts to names, and sets of names."""

from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import SETTING, Kind, operator
from lessonlens.dsl.operators.filters import members
from lessonlens.dsl.operators.summaries import exists, per
from lessonlens.dsl.values import KEY, MEMBER, Facts, Figures, Names, World, as_context, evidence_for


@operator("who", Kind.FACTS, gives=Kind.NAMES, reads="{people} with {bare}", needs={"names"})
def who(world: World, facts: Facts) -> Names:
    """The named people who did them."""
    keys = facts.frame.select("case", key="person").drop_nulls().unique()
    evidence = evidence_for(facts.evidence("person"), keys)
    return Names(keys, evidence, population=facts.population, unnamed=world.unnamed(facts))


@operator("who_not", Kind.FACTS, gives=Kind.NAMES, reads="{people} with no {bare}", needs={"names"})
def who_not(world: World, facts: Facts) -> Names:
    """Those of the `by` people who did none."""
    did = who(world, facts)
    keys = facts.population.select("case", key="person").unique().join(did.frame, on=KEY, how="anti")
    world.against_absence.append(world.unnamed(facts).join(keys, on="case", how="semi"))
    return Names(keys, as_context(did.evidence), population=facts.population)


@operator("which", Kind.FACTS, SETTING, gives=Kind.NAMES, reads="each {1} with {0}")
def which(world: World, facts: Facts, setting: str) -> Names:
    """The activities, groups or lessons that have one."""
    split = per(world, facts, setting)
    return Names(split.frame.select(KEY).drop_nulls().unique(), split.evidence("key"), setting)


def _narrowed(names: Names, keys: pl.LazyFrame, evidence: pl.LazyFrame) -> Names:
    kept = None
    if names.members is not None:
        kept = names.members.join(keys, left_on=["case", "person"], right_on=KEY, how="semi")
    return replace(names, frame=keys, evidence=evidence, members=kept, unnamed_roles=frozenset(), is_all_in_roles=False)


@operator("and", Kind.NAMES, Kind.NAMES, gives=Kind.NAMES, reads="{0}, who are also {1}")
def both(world: World, names: Names, others: Names) -> Names:
    """Those in both. Facts in place of names stand for the people who did them."""
    keys = names.frame.join(others.frame, on=KEY, how="semi")
    return _narrowed(names, keys, evidence_for(pl.concat([names.evidence, others.evidence]), keys))


@operator("but_not", Kind.NAMES, Kind.NAMES, gives=Kind.NAMES, reads="{0}, leaving out {1}")
def but_not(world: World, names: Names, others: Names) -> Names:
    """Those not among the others."""
    keys = names.frame.join(others.frame, on=KEY, how="anti")
    if others.unnamed is not None:
        world.against_absence.append(others.unnamed.join(keys, on="case", how="semi"))
    ruled_out = as_context(evidence_for(others.evidence, names.frame))
    return _narrowed(names, keys, pl.concat([evidence_for(names.evidence, keys), ruled_out]))


@operator("or", Kind.NAMES, Kind.NAMES, gives=Kind.NAMES, reads="{0} or {1}")
def either(world: World, names: Names, others: Names) -> Names:
    """Those in either."""
    listed = pl.concat([members(world, names), members(world, others)]) if names.kind == "person" else None
    return replace(
        names,
        frame=pl.concat([names.frame, others.frame]).unique(),
        evidence=pl.concat([names.evidence, others.evidence]),
        members=listed,
        unnamed_roles=names.unnamed_roles | others.unnamed_roles,
        is_all_in_roles=False,
    )


@operator("their_group", Kind.NAMES, gives=Kind.NAMES, reads="the group of {0}", needs={"groups"})
def their_group(world: World, names: Names) -> Names:
    """The groups that these people are in."""
    people = world.people.join(members(world, names), on=MEMBER, how="semi")
    return Names(people.select("case", key="group").drop_nulls().unique(), names.evidence, "group")


def _sizes(world: World, keys: pl.LazyFrame) -> pl.LazyFrame:
    sizes = world.cases.join(keys.group_by("case").agg(value=pl.len()), on="case", how="left")
    return sizes.with_columns(pl.col("value").fill_null(0).cast(pl.Float64))


@operator("count", Kind.NAMES, gives=Kind.NUMBER, reads="the number of {0}", unit="count")
def count_names(world: World, names: Names) -> Figures:
    """How many there are."""
    return Figures(_sizes(world, names.frame), names.evidence)


@operator(
    "share_of_class", Kind.NAMES, gives=Kind.NUMBER, reads="the share of {0}", unit="share", needs={"roster", "roles"}
)
def share_of_class(world: World, names: Names) -> Figures:
    """What part they are of the students, or of those that `by` named."""
    population = world.people if names.population is None else names.population
    students = population.filter(pl.col("role") == "student").select("case", key="person").unique()
    part = _sizes(world, names.frame.join(students, on=KEY, how="semi"))
    frame = part.join(_sizes(world, students).rename({"value": "whole"}), on="case")
    return Figures(frame.select("case", value=(pl.col("value") / pl.col("whole")).fill_nan(None)), names.evidence)


@operator("any", Kind.NAMES, gives=Kind.TRUTH, reads="whether there are any {0}")
def any_names(world: World, names: Names) -> Figures:
    """Whether there is one."""
    return exists(world, names.frame, names.evidence, True)


@operator("none", Kind.NAMES, gives=Kind.TRUTH, reads="whether there are no {0}")
def no_names(world: World, names: Names) -> Figures:
    """Whether there is none."""
    return exists(world, names.frame, names.evidence, False)
