"""Many clients asking the real server at once, while it imports a lesson."""

import secrets
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import httpx

from lessonlens.evaluators.question_sets import opened, verdict
from lessonlens.schema.answers import Answer
from lessonlens.web.app import serving

_QUESTIONS_EACH = 5


def ask_during_import(upload: Path, clients: int) -> dict[str, float]:
    """Every question is new to the server. `as_when_alone` is the share answered just as they are with no load."""
    token = secrets.token_urlsafe()
    with opened("fresh") as (lens, questions):
        lens.import_files(upload, id="to load the detector")
        lens.delete("to load the detector")
        in_one_lesson = [question for question in questions[::2] if question.lessons[0]]
        asked = list(islice(cycle(in_one_lesson), clients * _QUESTIONS_EACH))
        headers = {"Authorization": f"Bearer {token}"}
        with (
            serving(lens, token) as address,
            httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client,
        ):

            def ask(text: str, lesson: str | None) -> tuple[Answer, float, bool]:
                importing = client.get("/api/imports").json()[-1]["status"] in ("waiting", "running")
                began = time.perf_counter()
                reply = client.post("/api/ask", json={"question": text, "lesson": lesson}).raise_for_status()
                return Answer.model_validate(reply.json()), time.perf_counter() - began, importing

            client.post("/api/ask", json={"question": "Who spoke?", "lesson": asked[0].lessons[0]})
            client.post("/api/imports", params={"name": upload.name}, content=upload.read_bytes())
            with ThreadPoolExecutor(clients) as pool:
                results = list(pool.map(lambda question: ask(question.text, question.lessons[0]), asked))
        pairs = [(answer, question) for (answer, _, _), question in zip(results, asked, strict=True)]
        verdicts = [verdict(answer, lens.run(question.program, question.lessons[0])) for answer, question in pairs]
        del lens.backends  # or the programs written under load would be reused
        same = sum(answer == lens.ask(question.text, question.lessons[0]) for answer, question in pairs)
    seconds = [taken for _, taken, _ in results]
    return {
        "requests": len(asked),
        "during_the_import": sum(importing for _, _, importing in results),
        **{name: verdicts.count(name) for name in ("right", "deferred", "wrong")},
        "as_when_alone": same / len(asked),
        "median_seconds": round(statistics.median(seconds), 2),
        "95th_percentile_seconds": round(statistics.quantiles(seconds, n=20)[-1], 2),
    }
