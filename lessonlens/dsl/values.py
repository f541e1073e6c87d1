"""What flows through a pipeline: Polars plans, each keyed by `case`.

A case is one evaluation of the program, on one part of the lessons. A part's first case takes the facts as they
stand, and its others resample the doubtful ones. So one plan gives every part's value, and how firm it is.
"""

from dataclasses import dataclass, field, replace

import polars as pl

from lessonlens.dsl.people import LABEL

CASES_OF_A_PART = 64
"""A part's cases are numbered from its own number times this."""
STANDS = pl.col("case") % CASES_OF_A_PART == 0
PART = (pl.col("case") // CASES_OF_A_PART).alias("part")
FACT = ["case", "row"]
KEY = ["case", "key"]
LESSON = ["case", "lesson"]
MEMBER = ["case", "lesson", "person"]
TURN = ["case", "lesson", "turn"]


@dataclass(frozen=True)
class Facts:
    frame: pl.LazyFrame
    population: pl.LazyFrame
    """The people whom these facts could be about: what `who_not` and `per student` draw on."""
    links: tuple[pl.LazyFrame, ...] = ()
    """Pairs of `row` and `cited`: the other facts that let a row through a filter."""
    per: str | None = None
    whole: "Facts | None" = None
    strays: tuple[pl.LazyFrame, ...] = ()
    """Unnamed facts that `by` dropped, although they could be those people's."""

    @property
    def keys(self) -> list[str]:
        return KEY if self.per else ["case"]

    def where(self, condition: pl.Expr) -> "Facts":
        return replace(self, frame=self.frame.filter(condition))

    def linked(self, pairs: pl.LazyFrame, partners: "Facts | None" = None) -> "Facts":
        """The facts that have a partner in `pairs`. They also cite whatever let those partners through."""
        pairs = pairs.select(*FACT, "cited")
        if partners and partners.links:
            further = pl.concat(partners.links).rename({"row": "cited", "cited": "further"})
            further = pairs.join(further, on=["case", "cited"]).select(*FACT, cited="further")
            pairs = settled(pl.concat([pairs, further]).unique())
        return replace(self, frame=self.frame.join(pairs, on=FACT, how="semi"), links=(*self.links, pairs))

    def evidence(self, key: str | None = None) -> pl.LazyFrame:
        own = self.frame.select(*FACT, key=pl.col(key) if key else pl.lit(None, LABEL))
        cited = [own.join(pairs, on=FACT).select("case", pl.col("cited").alias("row"), "key") for pairs in self.links]
        return pl.concat([own.with_columns(main=True), *(frame.with_columns(main=False) for frame in cited)])


@dataclass(frozen=True)
class Names:
    frame: pl.LazyFrame
    evidence: pl.LazyFrame
    kind: str = "person"
    population: pl.LazyFrame | None = None
    members: pl.LazyFrame | None = None
    """Who they are lesson by lesson, where that differs: a student's group can change."""
    unnamed_roles: frozenset[str] = frozenset()
    """Whose unnamed talk belongs with them: "students" covers the students whom a transcript calls S."""
    unnamed: pl.LazyFrame | None = None
    is_all_in_roles: bool = False
    """They are everyone who has those roles."""


@dataclass(frozen=True)
class Figures:
    """A number or a truth in `value`: one for each case, or with `kind`, one for each key too."""

    frame: pl.LazyFrame
    evidence: pl.LazyFrame
    kind: str | None = None
    population: pl.LazyFrame | None = None
    unnamed: pl.LazyFrame | None = None


@dataclass
class World:
    """All that an operator can reach."""

    facts: pl.LazyFrame
    people: pl.LazyFrame
    lessons: pl.LazyFrame
    cases: pl.LazyFrame
    recorded: dict[str, tuple[str, ...]]
    found: dict[tuple[str, str], pl.Series]
    """For each string in the program, the rows that it picks out: of people for a name, and else of facts."""
    unattributed: list[pl.LazyFrame] = field(default_factory=list)
    """Facts with no named actor that a result about people passed over."""
    against_absence: list[pl.LazyFrame] = field(default_factory=list)
    """Those of them that could belong to someone whom the result says did nothing."""
    unmarked: list[pl.LazyFrame] = field(default_factory=list)
    """Lessons that lack the fact which a window is measured from."""

    @property
    def no_evidence(self) -> pl.LazyFrame:
        return Facts(self.facts.clear(), self.people).evidence()

    def picks(self, column: str, kind: str, text: str) -> pl.Expr:
        return pl.col(column).is_in(self.found[kind, text].implode())

    def unnamed(self, facts: Facts) -> pl.LazyFrame:
        """Notes the facts that have no named actor, and returns all that could be anyone's."""
        could_be_a_student = pl.col("role").is_in(["student", "unknown"])
        rows = facts.frame.filter("could_be_anyones", could_be_a_student).select(FACT)
        self.unattributed.append(rows)
        return pl.concat([rows, *facts.strays])


def settled(plan: pl.LazyFrame) -> pl.LazyFrame:
    """A step uses its input more than once, so a plan left lazy would double in size at every step."""
    return plan.collect(engine="in-memory").lazy()


def nearest_partners(
    left: pl.LazyFrame, right: pl.LazyFrame, same: list[str], looks_back: bool, within: float | None = None
) -> pl.LazyFrame:
    """By `time`, with exact matches first. Only the nearest matters, so this is a sorted join and not a product."""
    left, right = (frame.drop_nulls().sort("time") for frame in (left, right))
    return pl.concat(
        left.join_asof(
            right,
            on="time",
            by=same,
            strategy="backward" if looks_back else "forward",
            tolerance=within,
            allow_exact_matches=exact,
            check_sortedness=False,
        ).filter(pl.col("cited") != pl.col("row"))
        # An instant is its own nearest partner, so the search runs again without exact matches.
        for exact in (True, False)
    )


def evidence_for(evidence: pl.LazyFrame, keys: pl.LazyFrame) -> pl.LazyFrame:
    return evidence.join(keys, on=KEY, how="semi")


def as_context(evidence: pl.LazyFrame) -> pl.LazyFrame:
    return evidence.with_columns(main=False)
