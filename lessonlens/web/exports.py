"""An answer as a spreadsheet."""

import csv
import io

from lessonlens.schema.answers import Answer
from lessonlens.workflows.batches.sheets import inert


def answer_as_csv(question: str, answer: Answer) -> bytes:
    rows: list[list[object]] = [["Part", "Name", "Value", "Lesson", "Turn", "Start (s)", "Confidence"]]
    about = {"Question": question, "Answer": answer.text, "Program": answer.program, "Support": answer.support}
    rows += [[part, None, value] for part, value in about.items()]
    match answer.value:
        case _ if answer.lines:
            rows += [["Result", line.title, line.text] for line in answer.lines]
        case dict(table):
            rows += [["Result", name, number] for name, number in table.items()]
        case list(items):
            rows += [
                ["Result", item["speaker"], item["text"], item["lesson"], item["turn"], item["start"]]
                if isinstance(item, dict)
                else ["Result", item]
                for item in items
            ]
        case value if value is not None:
            rows.append(["Result", None, value])
    rows += [["Evidence", e.speaker, e.text, e.lesson, e.turn, e.start, e.confidence] for e in answer.evidence]
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([*map(inert, row), *[""] * (7 - len(row))] for row in rows)
    return out.getvalue().encode("utf-8-sig")  # the mark tells Excel that this is UTF-8
