"""A file of requests into a file of answers."""

import codecs
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError

from lessonlens.perception.readers.files import read_bytes
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.workflows.api import LessonLens
from lessonlens.workflows.exporting import private_file


class _Identified(BaseModel):
    id: JsonValue = None


class _Request(_Identified):
    question: str
    lesson: str | None = None


def answer_file(lens: LessonLens, requests: Path, out: Path) -> list[str]:
    """Writes a line for each request as it is answered, and returns the bad lines' messages."""
    # Lines stay bytes, so that one which is not UTF-8 is one bad line.
    data = read_bytes(requests).removeprefix(codecs.BOM_UTF8)
    lines = [(number, line) for number, line in enumerate(data.splitlines(), 1) if line.strip()]
    if out.exists() and out.samefile(requests):
        raise InputError(f"{out}: the answers would overwrite the requests; choose another --out")
    problems = []
    with private_file(out) as file:
        for number, line in progress(lines, "Answering"):
            reply = _reply(lens, line, f"{requests}, line {number}")
            if reply["status"] == "error":
                problems.append(reply["text"])
            print(json.dumps(reply, ensure_ascii=False), file=file, flush=True)
    return problems


def _reply(lens: LessonLens, line: bytes, where: str) -> dict[str, Any]:
    request_id = None
    try:
        request_id = _Identified.model_validate_json(line).id
        request = _Request.model_validate_json(line)
        return {"id": request_id, **lens.ask(request.question, request.lesson).model_dump(mode="json")}
    except (ValidationError, InputError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        return {"id": request_id, "status": "error", "value": None, "text": f"{where}: {cause}"}
