"""Who responds to whom, and how a group shares its talk. The built-in model was not taught these."""

from dataclasses import replace

import polars as pl

from lessonlens.dsl.declarations import AMOUNT, Kind, operator
from lessonlens.dsl.operators.filters import COLUMNS
from lessonlens.dsl.operators.patterns import untaught
from lessonlens.dsl.operators.summaries import OF_A_LESSON, lesson_keys, summary
from lessonlens.dsl.people import LABEL
from lessonlens.dsl.values import FACT, LESSON, MEMBER, Facts, Figures, World


def _grouped(world: World, frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.join(world.people.select(*MEMBER, "group").drop_nulls(), on=MEMBER)


@untaught("answering", Kind.FACTS, reads="in reply to {1}", needs={"place", "names"}, columns="previous_turn")
def answering(world: World, facts: Facts, others: Facts) -> Facts:
    """Those whose previous turn holds one of the others, by somebody else, who becomes their recipient."""
    earlier = others.frame.select(*LESSON, previous_turn="turn", cited="row", to="person", to_role="role")
    pairs = facts.frame.join(earlier, on=[*LESSON, "previous_turn"]).filter(pl.col("to").ne_missing(pl.col("person")))
    frame = pairs.unique(FACT).with_columns(recipient="to", recipient_role="to_role").drop("cited", "to", "to_role")
    return replace(facts, frame=frame).linked(pairs, others)


@untaught("within_group", reads="within their group", needs={"groups"}, columns="recipient")
def within_group(world: World, facts: Facts) -> Facts:
    """Those whose recipient is in the person's own group."""
    mates = world.people.select(*LESSON, "group", recipient="person")
    inside = _grouped(world, facts.frame).join(mates, on=[*LESSON, "group", "recipient"], how="semi")
    return replace(facts, frame=facts.frame.join(inside, on=FACT, how="semi"))


@untaught("returned", reads="that were returned", needs={"names"}, columns="recipient")
def returned(world: World, facts: Facts) -> Facts:
    """Those matched, one for one, by another from their recipient back to them in the same lesson."""
    numbered = facts.frame.unique(FACT).with_columns(nth=pl.col("row").rank("ordinal").over(*MEMBER, "recipient"))
    back = numbered.select(*LESSON, "nth", person="recipient", recipient="person", cited="row")
    return facts.linked(numbered.join(back, on=[*MEMBER, "recipient", "nth"]))


@untaught("together", reads="shared with a groupmate", needs={"groups", "ends"}, columns="value_code")
def together(world: World, facts: Facts) -> Facts:
    """Those that start while a groupmate has one with the same value."""
    same = [*LESSON, "group", "value_code"]
    own = _grouped(world, facts.frame).select(*same, "person", "row", "start", "end").sort("start")
    mates = world.people.select(*LESSON, "group", mate="person")
    theirs = own.select(*same, "start", mate="person", cited="row", till="end")
    pairs = own.join(mates, on=[*LESSON, "group"]).filter(pl.col("mate") != pl.col("person")).sort("start")
    pairs = pairs.join_asof(theirs, on="start", by=[*same, "mate"], check_sortedness=False)
    return facts.linked(pairs.filter(pl.col("till") >= pl.col("start")))


@operator("per_pair", Kind.FACTS, gives=Kind.SPLIT, reads="{0}", needs={"names"}, columns="recipient", taught=False)
def per_pair(world: World, facts: Facts) -> Facts:
    """Makes the next number a table, by person and recipient. Pairs with none are left out."""
    world.unnamed(facts)
    return replace(
        facts,
        frame=facts.frame.with_columns(key=pl.concat_str("person", pl.lit(" → "), "recipient").cast(LABEL)),
        per="pair",
    )


@operator(
    "balance",
    Kind.FACTS,
    AMOUNT,
    gives=Kind.NUMBER,
    reads="the balance, by {1}, of {0}",
    unit="share",
    needs={"names", "roster"},
    taught=False,
)
def balance(world: World, facts: Facts, amount: str) -> Figures:
    """How evenly the students share them, silent ones included: 1 less the Gini index, so 0 if one has them all."""
    size = pl.len() if amount == "count" else pl.col(COLUMNS[amount]).sum()
    students = facts.population.filter(pl.col("role") == "student").drop("role", "member")
    if facts.per in ("group", "person"):
        students = students.with_columns(key=facts.per)
    elif facts.per in OF_A_LESSON:
        students = students.join(lesson_keys(world, facts.per), on=LESSON)
    elif facts.per:
        students = students.join(facts.frame.select(*LESSON, "key").unique(), on=LESSON)
    members = [*facts.keys, "person"]
    sizes = facts.frame.group_by(members).agg(size=size.cast(pl.Float64))
    ranked = pl.col("size").fill_null(0).sort()
    gini = ((2 * pl.int_range(pl.len()).cast(pl.Float64) + 1 - pl.len()) * ranked).sum() / (pl.len() - 1) / ranked.sum()
    evenness = students.select(members).unique().join(sizes, on=members, how="left").group_by(facts.keys)
    world.unnamed(facts)
    counted = summary(world, facts, pl.len(), None)
    frame = counted.frame.drop("value").join(evenness.agg(value=(1 - gini).fill_nan(None)), on=facts.keys, how="left")
    return replace(counted, frame=frame)
