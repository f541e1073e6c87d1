"""A file of requests, each for one answer, into a file of answers."""

import codecs
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import BaseModel, JsonValue, ValidationError, model_validator

from lessonlens.archive.records import Records
from lessonlens.perception.readers.files import read_bytes
from lessonlens.schema.answers import Answer
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.lessons import Listed
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.batches.results import TABLES, require_writable, results_for, write_rows
from lessonlens.workflows.batches.rows import ROWS, Cells, as_bytes, cells_of, complete, table_of
from lessonlens.workflows.crew import Sharing, crew_for

_LINES_AT_ONCE = 10
_WORTH_SHARING = 200


class Identified(BaseModel):
    id: JsonValue = None


class _Request(Identified, extra="allow"):
    question: str
    lesson: str | None = None

    @model_validator(mode="after")
    def _names_its_lesson_as_asked(self) -> Self:
        """Or a slip would silently be a question about the whole archive."""
        if "lesson" not in self.model_fields_set:
            for key in (key for key in self.model_extra or () if "lesson" in key.lower()):
                raise ValueError(f"the key {key!r} should be 'lesson'")
        return self


@dataclass(frozen=True)
class _Lines:
    file: str
    numbered: list[tuple[int, bytes]]


def _content(path: Path) -> bytes:
    return read_bytes(path).removeprefix(codecs.BOM_UTF8)


def numbered_lines(path: Path) -> list[tuple[int, bytes]]:
    """They stay bytes, so that one which is not UTF-8 is one bad line."""
    return [(number, line) for number, line in enumerate(_content(path).splitlines(), 1) if line.strip()]


def holds_requests(path: Path) -> bool:
    is_named_so = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    return is_named_so or (not path.is_file() and path.exists()) or _content(path).lstrip().startswith(b"{")


def answer_requests(lens: LessonLens, requests: Path, out: Path, sharing: Sharing) -> list[str]:
    """Returns the bad lines' messages."""
    lines = numbered_lines(requests)
    require_writable(out, len(lines))
    size = 1 if lens.waits_on_a_server else _LINES_AT_ONCE
    pieces = [_Lines(str(requests), lines[at : at + size]) for at in range(0, len(lines), size)]
    lessons = lens.archive.listing.everything()
    decisions = Records(lens.archive).decisions([one.lesson for one in lessons])
    state = [one.file for one in lessons], lens.archive.own_files(), decisions, lens.model
    problems = []
    with results_for(out) as results:
        with crew_for(lens, sharing, 2 if len(lines) >= _WORTH_SHARING else 1, lens.waits_on_a_server) as crew:
            paths = results.gather(crew, _answer_lines, pieces, state)
        with results.whole.open("wb") as whole:
            for path in paths:
                whole.write(data := path.read_bytes())
                problems += [
                    reply["text"] for reply in map(json.loads, data.splitlines()) if reply["status"] == "error"
                ]
        if out.suffix.lower() in TABLES:
            rows = results.whole.with_name("rows")
            rows.write_bytes(as_bytes(_as_rows(results.whole, lines, lessons)))
            write_rows([rows], results.whole, out.suffix.lower())
    return problems


def _answer_lines(lens: LessonLens, lines: _Lines) -> bytes:
    replies = (_reply(lens, line, f"{lines.file}, line {number}") for number, line in lines.numbered)
    return "".join(json.dumps(reply, ensure_ascii=False) + "\n" for reply in replies).encode(errors="replace")


def _reply(lens: LessonLens, line: bytes, where: str) -> dict[str, Any]:
    request_id = None
    try:
        request_id = Identified.model_validate_json(line).id
        request = _Request.model_validate_json(line)
        return {"id": request_id, **lens.ask(request.question, request.lesson).model_dump(mode="json")}
    except (ValidationError, InputError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        return {"id": request_id, "status": "error", "value": None, "text": f"{where}: {cause}"}


def _as_rows(answers: Path, lines: list[tuple[int, bytes]], lessons: list[Listed]) -> pl.DataFrame:
    cells, about, listing = [], [], {one.lesson: one for one in lessons}
    with answers.open("rb") as file:
        for reply, (_, line) in zip(map(json.loads, file), lines, strict=True):
            failed = reply["status"] == "error"
            request = _Request(question="")
            with suppress(ValidationError):
                request = _Request.model_validate_json(line)
            answer = None if failed else Answer.model_validate(reply)
            if answer and request.lesson is None:
                for fact in answer.evidence:
                    fact.fact = f"{fact.lesson}/{fact.fact}"
            cells.append(cells_of(answer) if answer else Cells("error", note=reply["text"]))
            own_id = reply["id"] if isinstance(reply["id"], str | None) else json.dumps(reply["id"])
            own = listing.get(request.lesson or "")
            of_lesson = (own.class_name, " and ".join(sorted(own.teachers)) or None, own.date) if own else [None] * 3
            about.append((own_id, request.question, request.lesson, reply.get("program"), *of_lesson))
    schema = {name: ROWS[name] for name in ("id", "question", "lesson", "program", "class", "teacher", "date")}
    return complete(table_of(cells).hstack(pl.DataFrame(about, schema, orient="row")))
