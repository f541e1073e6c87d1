"""A file of messages into a file of states and suggestions."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from lessonlens.affect.rule_base import Situation
from lessonlens.affect.text import text_encoder
from lessonlens.runtime.processors import cores
from lessonlens.runtime.progress import progress
from lessonlens.schema.errors import InputError, first_problem
from lessonlens.schema.facts import Probability
from lessonlens.schema.teaching import MAX_MESSAGE, Affect, Difficulty
from lessonlens.workflows.batches.requests import Identified, numbered_lines
from lessonlens.workflows.batches.results import results_for
from lessonlens.workflows.teaching.tutor import Tutor, sense


class Message(Identified):
    text: str = Field(max_length=MAX_MESSAGE)
    difficulty: Difficulty | None = None
    repetitions: int = Field(default=0, ge=0, le=10**6)
    recent_score: Probability | None = None
    messages_in_state: int = Field(default=1, ge=1, le=10**6)


def read_message(tutor: Tutor, message: Message, explain: bool) -> Affect:
    sensed = sense(message.text, explain=explain)
    given = (message.difficulty, message.repetitions, message.recent_score, message.messages_in_state)
    return tutor.affect(sensed, Situation(sensed.state, *given))


def read_messages(tutor: Tutor, messages: Path, out: Path, explain: bool) -> list[str]:
    """Returns the bad lines' messages."""
    lines, problems = numbered_lines(messages), []
    if out.exists() and out.samefile(messages):
        raise InputError(f"{out}: the results would overwrite the messages; choose another --out")

    def reply(numbered: tuple[int, bytes]) -> dict[str, Any]:
        own_id = None
        try:
            own_id = Identified.model_validate_json(numbered[1]).id
            return {"id": own_id, **read_message(tutor, Message.model_validate_json(numbered[1]), explain).model_dump()}
        except (ValidationError, InputError) as error:
            cause = first_problem(error) if isinstance(error, ValidationError) else error
            nothing: dict[str, Any] = {"state": None, "probabilities": {}, "suggestions": []}
            return {"id": own_id, **nothing, "status": "error", "text": f"{messages}, line {numbered[0]}: {cause}"}

    with ThreadPoolExecutor(max(cores(), 2)) as threads:
        loading = threads.submit(text_encoder)
        tutor.usable_rules()
        loading.result()
        with results_for(out) as results, results.whole.open("w", encoding="utf-8") as file:
            for one in progress(threads.map(reply, lines), "Reading", len(lines)):
                problems += [one["text"]] if "status" in one else []
                print(json.dumps(one, ensure_ascii=False), file=file)
    return problems
