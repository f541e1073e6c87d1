"""The codebook as Polars queries, written for these twenty questions alone: values, and if asked, the facts' ids."""

import sqlite3
import sys
from pathlib import Path

import polars as pl

PREDICATE, PERSON, START = pl.col("predicate"), pl.col("person"), pl.col("start")
STUDENT, TEACHER = pl.col("role") == "student", pl.col("role") == "teacher"
AT = pl.coalesce(START, "turn")
SECONDS = (pl.col("end") - START).round(6)
_CITED = pl.col("id").head(200)
# The fastest size that was tried. One scan of 10,000 lessons takes half as long again.
_AT_ONCE = 1000
_PEOPLE = pl.List(pl.Struct({"name": pl.String, "role": pl.String}))


def _load(archive: Path, lessons: pl.DataFrame, cites: bool) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    names = pl.col("lesson").cast(pl.Enum(lessons["lesson"]))
    listed = lessons.select(names, pl.col("people").str.json_decode(_PEOPLE)).explode("people").unnest("people")
    people = listed.select("lesson", pl.col("role").cast(pl.Categorical), person="name").lazy()
    columns = pl.col(*["id"] * cites, "start", "end", "turn", "last_turn", "text", "words")
    facts = (
        pl.scan_parquet([archive / "lessons" / file for file in lessons["file"]], glob=False)
        .filter(pl.col("confidence") >= 0.5)
        .select(names, columns, pl.col("predicate", "unnamed").cast(pl.Categorical), person="actor")
        .join(people, on=["lesson", "person"], how="left", maintain_order="left")
        .with_columns(role=pl.coalesce("role", "unnamed"))
    )
    return facts.collect().lazy(), people


def _queries(facts: pl.LazyFrame, people: pl.LazyFrame, cites: bool) -> dict[str, pl.LazyFrame]:
    def each(frame: pl.LazyFrame, value: pl.Expr, behind: pl.LazyFrame | None = None) -> pl.LazyFrame:
        if cites and behind is not None:
            return (
                each(frame.with_columns(id=None), value)
                .drop("id")
                .join(behind.group_by("lesson").agg(_CITED), "lesson")
            )
        return frame.group_by("lesson").agg(*[_CITED] * cites, value=value)

    def activity(name: str) -> pl.LazyFrame:
        found = facts.filter(PREDICATE == "activity", pl.col("text") == name)
        return found.select("lesson", since=AT, until=pl.coalesce("end", pl.col("last_turn") + 1, float("inf")))

    turns = facts.filter(PREDICATE == "turn").collect().lazy()
    theirs, who = turns.filter(STUDENT), PERSON.drop_nulls().unique().sort()
    asked = facts.filter(PREDICATE.is_in(["open_question", "closed_question"]), TEACHER)
    help_requests, explanations = (facts.filter(one == PREDICATE, STUDENT) for one in ("help_request", "explanation"))
    spoke = theirs.group_by("lesson", "person").agg(turns=pl.len(), seconds=SECONDS.sum().round(6))
    students = people.filter(STUDENT).join(spoke, on=["lesson", "person"], how="left").fill_null(0).collect().lazy()
    following = pl.when(pl.col("lesson").shift(-1) == pl.col("lesson")).then(START.shift(-1))
    waits = turns.with_columns(gap=(following - pl.col("end")).clip(0)).filter(
        TEACHER, pl.col("text").str.ends_with("?")
    )
    pressed = facts.filter(PREDICATE == "press_for_reasoning").select("lesson", turn=pl.col("turn") + 1)
    example_ends = activity("worked example").group_by("lesson").agg(pl.col("until").max())
    return {
        "turns": each(turns, pl.len()),
        "student_turns": each(theirs, pl.len()),
        "talk_time": each(turns, (SECONDS * TEACHER).sum() / SECONDS.sum()),
        "talk_words": each(turns, (pl.col("words") * TEACHER).sum() / pl.col("words").sum()),
        "speakers": each(students, (pl.col("turns") > 0).sum(), theirs),
        "silent": each(students.filter(turns=0), who, theirs),
        "talked_most": each(students.filter(pl.col("seconds") == pl.col("seconds").max().over("lesson")), who, theirs),
        "each_student": each(students, pl.struct("person", "turns"), theirs),
        "questions": each(asked, pl.len()),
        "open": each(asked.filter(PREDICATE == "open_question"), pl.len()),
        "wait": each(waits.join(asked, on=["lesson", "turn"], how="semi"), pl.col("gap").mean()),
        "help": each(help_requests, who),
        "help_after": each(help_requests.join(example_ends, on="lesson").filter(pl.col("until") <= AT), who),
        "in_groups": each(
            explanations.join(activity("group work"), on="lesson").filter(AT.is_between("since", "until", "left")),
            pl.len(),
        ),
        "praise": each(facts.filter(PREDICATE == "praise", TEACHER), pl.len()),
        "topic": each(theirs.filter(pl.col("text").str.contains(r"(?i)\bfraction(s|al)?\b")), pl.len()),
        "turn_length": each(theirs, SECONDS.mean()),
        "hands": each(facts.filter(PREDICATE == "hand_raise", STUDENT), who),
        "pressed": each(explanations.join(pressed, on=["lesson", "turn"], how="semi"), pl.len()),
        "early": each(theirs.filter(START < 600), pl.len()),
    }


def answer(archive: Path, out: Path, cites: bool) -> None:
    rows = sqlite3.connect(archive / "catalogue.sqlite").execute("SELECT id, header ->> 'people', file FROM lessons")
    results = []
    for lessons in pl.DataFrame(rows.fetchall(), ["lesson", "people", "file"], orient="row").iter_slices(_AT_ONCE):
        queries = _queries(*_load(archive, lessons, cites), cites)
        cells = {"cell": pl.struct("value").struct.json_encode(), **({"evidence": pl.col("id")} if cites else {})}
        results += [
            table.select(pl.col("lesson").cast(pl.String), **cells).with_columns(id=pl.lit(name))
            for name, table in zip(queries, pl.collect_all(queries.values()), strict=True)
        ]
    pl.concat(results).write_parquet(out)


if __name__ == "__main__":
    answer(Path(sys.argv[1]), Path(sys.argv[2]), cites="--evidence" in sys.argv)
