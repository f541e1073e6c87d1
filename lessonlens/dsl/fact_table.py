"""From stored facts to the table that operators work on: each fact with its person, its turn and its place."""

from collections.abc import Callable, Collection
from functools import partial

import polars as pl

from lessonlens.dsl.people import ROLE
from lessonlens.schema.facts import A_STUDENT, COUNTS_FROM, HIDDEN
from lessonlens.schema.vocabulary import QUESTIONS

_PREDICATE, _TEXT = pl.col("predicate"), pl.col("text")
IS_TURN, IS_ACTIVITY = _PREDICATE == "turn", _PREDICATE == "activity"
_COUNTS = pl.col("confidence") >= COUNTS_FROM
_SPOKEN = pl.col("turn").is_not_null() & ~IS_ACTIVITY
_ANSWERS_THE_TURN_BEFORE = ("praise", "revoicing", "restating", "uptake", "peer_reference")
_ALWAYS = (
    *("id", "lesson", "rank", "predicate", "person", "role", "start", "end", "at", "until", "language"),
    *("text", "turn_text", "confidence", "kind_confidence"),
)
_AS_STORED = ("family", "modality", "detector", "number")
_STORED = (
    *("lesson", "id", "family", "predicate", "actor", "addressee", "unnamed", "start", "end", "turn", "last_turn"),
    *("language", "text", "words", "confidence", "kind_confidence", "modality"),
)
_OfTurn = Callable[[str, str | pl.Expr], pl.Expr]
"""From `own`, `previous` or `next`, and a column of the turns, to that column for each fact."""


def stored_columns(columns: Collection[str] | None) -> list[str]:
    return [*_STORED, *(name for name in ("detector", "number") if columns is None or name in columns)]


def fact_table(
    stored: pl.DataFrame, people: pl.DataFrame, lessons: pl.DataFrame, columns: Collection[str] | None
) -> pl.DataFrame:
    """Of the costlier columns, it has only those in `columns`, if that is given."""
    facts = _with_people(stored, people, lessons)
    turns = facts.filter(IS_TURN, _COUNTS).drop("id", "lesson", "family", "modality", "key", "to").sort(_turn_key())

    def of_turn(which: str, column: str | pl.Expr) -> pl.Expr:
        return pl.lit(turns.select(column).to_series()).gather(pl.col(which))

    facts = _placed(_filled_from_turns(_with_turns_beside(facts, turns), of_turn))
    optional = _optional(facts, turns, people, of_turn)
    return facts.select(
        *_ALWAYS,
        turn=pl.when(~IS_ACTIVITY).then("turn"),
        order=_order(),
        seconds=(pl.col("end") - pl.col("start")).round(6),
        words=pl.coalesce("words", of_turn("own", "words")),
        could_be_anyones=pl.col("person").is_null() & ~pl.col("key").is_in(HIDDEN).fill_null(False),
        speaker="person",
        by_hand=pl.col("modality") == "human",
        caution=pl.lit(None, pl.Categorical),
        **{name: make() for name, make in optional.items() if columns is None or name in columns},
    )


def _turn_key() -> pl.Expr:
    return pl.col("rank").cast(pl.Int64) * 2**32 + pl.col("turn")


def _member(facts: pl.DataFrame, people: pl.DataFrame, column: str) -> pl.Series:
    named = facts.select("rank", key=column)
    return named.join(people.select("rank", "key", "member"), ["rank", "key"], "left", maintain_order="left")["member"]


def _with_people(stored: pl.DataFrame, people: pl.DataFrame, lessons: pl.DataFrame) -> pl.DataFrame:
    whole_lessons = lessons.select("lesson", predicate=pl.lit("lesson"), start=0.0, end="duration", confidence=1.0)
    facts = pl.concat([stored.rename({"actor": "key", "addressee": "to"}), whole_lessons], how="diagonal", rechunk=True)
    runs = (
        facts["lesson"].rle().struct.unnest().join(lessons, left_on="value", right_on="lesson", maintain_order="left")
    )
    tags = facts["language"].cast(pl.Categorical)
    facts = facts.with_columns(
        *runs.select("rank", "timed")[facts["lesson"].rle_id()],
        pl.col("predicate").cast(pl.Categorical),
        pl.col("turn", "last_turn").cast(pl.Int32),
        language=tags.replace_strict(known := tags.unique().drop_nulls(), _without_region(known), default=None),
    )
    member = _member(facts, people, "key")
    by_family = pl.when(pl.col("family") != "CONTEXT", pl.col("family") != "POLICY").then(pl.lit("unknown", ROLE))
    return facts.with_columns(
        person=people["person"].gather(member),
        role=pl.coalesce(people["role"].gather(member), pl.col("unnamed").cast(ROLE), by_family),
    )


def _without_region(tags: pl.Series) -> pl.Series:
    return tags.cast(pl.String).str.to_lowercase().str.extract("^([a-z]+)").cast(pl.Categorical)


def _with_turns_beside(facts: pl.DataFrame, turns: pl.DataFrame) -> pl.DataFrame:
    """Adds `own`, `previous` and `next`: places in `turns`. A silent fact has neighbours by its time."""
    turns = turns.select("rank", "start", key=_turn_key()).with_row_index("place")
    keys = facts.select(key=pl.when(_SPOKEN).then(_turn_key()))
    own = keys.join(turns.select("key", "place"), "key", "left", maintain_order="left")["place"]
    timed = turns.select("rank", "start", "place").drop_nulls().sort("rank", "start", maintain_order=True)
    silent = facts.select("rank", "start", spoken=_SPOKEN).with_row_index("row")
    silent = silent.filter(~pl.col("spoken")).drop_nulls().sort("rank", "start")
    sides = {}
    for side, step in (("previous", 1), ("next", -1)):
        beside = turns.select(pl.when(pl.col("rank").shift(step) == pl.col("rank")).then(pl.col("place").shift(step)))
        nearest = silent.join_asof(
            timed,
            on="start",
            by="rank",
            strategy="forward" if side == "next" else "backward",
            allow_exact_matches=side == "next",
            check_sortedness=False,
        ).sort("row")
        sides[side] = beside.to_series().gather(own).scatter(nearest["row"], nearest["place"])
    return facts.with_columns(own=own, **sides)


def _filled_from_turns(facts: pl.DataFrame, of_turn: _OfTurn) -> pl.DataFrame:
    speakerless = pl.col("key").is_null() & pl.col("unnamed").is_null()
    return facts.with_columns(
        start=pl.coalesce("start", of_turn("own", "start")),
        end=pl.coalesce("end", pl.when(pl.col("start").is_null()).then(of_turn("own", "end"))),
        language=pl.coalesce("language", of_turn("own", "language")),
        person=pl.when(speakerless).then(of_turn("own", "person")).otherwise("person"),
        role=pl.when(speakerless).then(pl.coalesce(of_turn("own", "role"), "role")).otherwise("role"),
        turn_text=of_turn("own", "text"),
    )


def _placed(facts: pl.DataFrame) -> pl.DataFrame:
    """Adds `at` and `until`: seconds in a timed lesson, and turn numbers in one without times."""
    is_instant = pl.col("turn").is_null() & ~_PREDICATE.is_in(["activity", "lesson"])
    facts = facts.with_columns(
        end=pl.coalesce("end", pl.when(is_instant).then("start")),
        at=pl.when(pl.col("timed") | (_PREDICATE == "lesson")).then("start").otherwise("turn"),
    )
    following = pl.when(_COUNTS).then("at").shift(-1).backward_fill().over("rank", order_by="at")
    next_activity = _where(facts, IS_ACTIVITY, following.fill_null(float("inf")))
    stated_end = pl.when("timed").then("end").otherwise(pl.when(~IS_ACTIVITY).then("turn").otherwise("last_turn") + 1)
    # As a mark, text on a board is the moment when it appears.
    stated_end = pl.when(_PREDICATE != "board_text").then(stated_end)
    return facts.with_columns(until=pl.coalesce(stated_end, next_activity, "at"))


def _where(facts: pl.DataFrame, condition: pl.Expr, value: pl.Expr) -> pl.Expr:
    """Null elsewhere. `when` would compute the value for every row."""
    holds = pl.lit(facts.select(condition.fill_null(False)).to_series())
    found = facts.lazy().filter(holds).select(value).collect(engine="in-memory").to_series()
    return pl.lit(found).gather(pl.when(holds).then(holds.cum_sum() - 1))


def _order() -> pl.Expr:
    """By lesson, time, turn and line. One wide number sorts many times faster than four columns do."""
    microseconds = (pl.col("at").clip(upper_bound=2**24) * 1e6).round().cast(pl.Int64) + 1
    line = pl.when(pl.col("turn").is_not_null()).then(pl.int_range(pl.len()))
    high = pl.col("rank").cast(pl.Int128) * 2**45 + microseconds.fill_null(0)
    return (high * 2**62 + (pl.col("turn").cast(pl.Int64) * 2**32 + line).fill_null(0)).rank("dense")


def _optional(
    facts: pl.DataFrame, turns: pl.DataFrame, people: pl.DataFrame, of_turn: _OfTurn
) -> dict[str, Callable[[], pl.Expr]]:
    next_start = pl.when(pl.col("rank").shift(-1) == pl.col("rank")).then(pl.col("start").shift(-1))
    addressed, language = pl.col("to").is_not_null(), pl.col("language")

    def recipient(column: str) -> pl.Expr:
        named = pl.lit(people[column].gather(_member(facts.filter(addressed), people, "to")))
        stated = _where(facts, addressed, named)
        if column == "role":
            stated = pl.when(pl.col("to") == A_STUDENT).then(pl.lit("student", ROLE)).otherwise(stated)
        beside = pl.when(_PREDICATE.is_in(_ANSWERS_THE_TURN_BEFORE)).then(of_turn("previous", column))
        return pl.when(addressed).then(stated).otherwise(beside.otherwise(of_turn("next", column)))

    def other_language() -> pl.Expr:
        taught_in = language.filter(IS_TURN & (pl.col("role") == "teacher")).drop_nulls().mode().min().over("rank")
        return (taught_in != language).fill_null(False) & (language != "und")

    return {
        "gap": lambda: of_turn("own", (next_start - pl.col("end")).clip(0).round(6)),
        # After an aside inside a longer turn, the room is not yet quiet.
        "quiet": lambda: of_turn("own", (next_start - pl.col("end").cum_max().over("rank")).clip(0).round(6)),
        "previous_turn": lambda: of_turn("previous", "turn"),
        "next_turn": lambda: of_turn("next", "turn"),
        "sort": lambda: (
            pl.when(_PREDICATE.is_in(QUESTIONS)).then(pl.lit("question", pl.Categorical)).otherwise(_PREDICATE)
        ),
        "ends_turn": lambda: _where(facts, _PREDICATE.is_in(QUESTIONS), _ends_its_turn()).fill_null(True),
        **{name: partial(pl.col, name) for name in _AS_STORED},
        "addressed": lambda: addressed,
        "recipient": lambda: recipient("person"),
        "recipient_role": lambda: recipient("role"),
        "value_code": lambda: _where(facts, pl.col("turn").is_null(), _TEXT.str.to_lowercase().hash()),
        "other_language": other_language,
    }


def _ends_its_turn() -> pl.Expr:
    """With no sentence of its own, a question ends its turn unless the turn visibly goes on after one."""
    turn_text = pl.col("turn_text")
    is_its_sentence = _TEXT.is_not_null() & turn_text.str.contains(_TEXT, literal=True)
    goes_on = turn_text.str.contains(r"\?[^?]*\w[^?]*$")
    ends_turn = pl.when(is_its_sentence).then(turn_text.str.ends_with(_TEXT)).otherwise(~goes_on).fill_null(True)
    # Wait time is exact to the punctuation, so that a detector's doubt about "Tell me more." can't move it.
    return ends_turn & ~(pl.col("kind_confidence").is_not_null() & _TEXT.str.contains("[.!]$")).fill_null(False)
