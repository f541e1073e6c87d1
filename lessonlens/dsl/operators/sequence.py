"""Filters on order: joins by turn and by time."""

import polars as pl

from lessonlens.dsl.declarations import Kind, condition, operator
from lessonlens.dsl.values import FACT, LESSON, MEMBER, Facts, World, nearest_partners


def _adjacent(facts: Facts, others: Facts, ahead: str, behind: str) -> Facts:
    """A silent event has no turn of its own, so each side is also looked for from the other."""
    pairs = [
        facts.frame.select(*FACT, "lesson", at=mine).join(
            others.frame.select(*LESSON, cited="row", at=theirs), on=[*LESSON, "at"]
        )
        for mine, theirs in ((ahead, "turn"), ("turn", behind))
    ]
    return facts.linked(pl.concat(pairs), others)


@condition(
    "followed_by", Kind.FACTS, reads="directly followed by {1}", needs={"place"}, columns="previous_turn next_turn"
)
def followed_by(world: World, facts: Facts, others: Facts) -> Facts:
    """Those whose next turn holds one of the others."""
    return _adjacent(facts, others, "next_turn", "previous_turn")


@condition("preceded_by", Kind.FACTS, reads="right after {1}", needs={"place"}, columns="previous_turn next_turn")
def preceded_by(world: World, facts: Facts, others: Facts) -> Facts:
    """Those whose previous turn holds one of the others."""
    return _adjacent(facts, others, "previous_turn", "next_turn")


def _soon(facts: Facts, others: Facts, seconds: float, same: list[str], others_first: bool) -> Facts:
    mine, theirs = ("start", "end") if others_first else ("end", "start")
    left = facts.frame.select(*same, "row", time=mine)
    right = others.frame.select(*same, cited="row", time=theirs)
    return facts.linked(nearest_partners(left, right, same, others_first, seconds + 1e-7), others)


@condition("soon_after", Kind.FACTS, Kind.TIME, reads="within {2} after {1}", needs={"ends"})
def soon_after(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """Those that start within this time after one of the others ends."""
    return _soon(facts, others, seconds, LESSON, others_first=True)


@condition("soon_after_own", Kind.FACTS, Kind.TIME, reads="within {2} after their own {1}", needs={"ends", "names"})
def soon_after_own(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """The same, where both are one person's."""
    return _soon(facts, others, seconds, MEMBER, others_first=True)


@condition("soon_before", Kind.FACTS, Kind.TIME, reads="followed within {2} by {1}", needs={"ends"})
def soon_before(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """Those after whose end one of the others starts within this time."""
    return _soon(facts, others, seconds, LESSON, others_first=False)


@condition(
    "soon_before_own", Kind.FACTS, Kind.TIME, reads="followed within {2} by their own {1}", needs={"ends", "names"}
)
def soon_before_own(world: World, facts: Facts, others: Facts, seconds: float) -> Facts:
    """The same, where both are one person's."""
    return _soon(facts, others, seconds, MEMBER, others_first=False)


@operator("first", Kind.FACTS, gives=Kind.FACTS, reads="the first of the {0}", needs={"place"})
def first(world: World, facts: Facts) -> Facts:
    """The earliest. Lessons are in order of date."""
    return nth(world, facts, 1)


@operator("last", Kind.FACTS, gives=Kind.FACTS, reads="the last of the {0}", needs={"place"})
def last(world: World, facts: Facts) -> Facts:
    """The latest."""
    return facts.where(pl.col("order") == pl.col("order").max().over(facts.keys))


@operator("nth", Kind.FACTS, Kind.COUNT, gives=Kind.FACTS, reads="number {1} of the {0}", needs={"place"})
def nth(world: World, facts: Facts, position: int) -> Facts:
    """The one at this position, counting from 1."""
    return facts.where(pl.col("order").rank("dense").over(facts.keys) == position)
