"""A report: several programs, each through the same policy, and one thing to try."""

from collections.abc import Callable
from dataclasses import replace

from lessonlens.dsl.syntax import Pipeline, Program
from lessonlens.rules.statements import Question
from lessonlens.schema.answers import MAX_EVIDENCE, Answer, Deferral, Line

_CITED_FOR_A_LINE = 10


def report(question: Question, program: Program, run: Callable[[Program], Answer]) -> Answer:
    def answer_to(pipeline: Pipeline) -> Answer:
        return run(replace(program, result=pipeline))

    lines = [Line(title=c.text, answer=answer_to(c.pipeline)) for c in question.clauses if c.keyword == "line"]
    for clause in (clause for clause in question.clauses if clause.keyword == "try"):
        if (because := answer_to(clause.pipeline)).value is True:
            *stages, last = clause.pipeline.stages
            figure = answer_to(replace(clause.pipeline, stages=tuple(stages))) if last.name == "is" else because
            lines.append(Line(title="To try next time", advice=clause.text, answer=figure if figure.value else because))
            break
    known = [line.answer for line in lines if line.answer.status == "answered"]
    if not known:
        first = lines[0].answer if lines else Deferral("not_observed", "There is nothing to suggest here.").answer()
        return first.model_copy(update={"program": str(program), "readings": []})
    cited = {(fact.lesson, fact.fact): fact for answer in known for fact in answer.evidence[:_CITED_FOR_A_LINE]}
    return Answer(
        status="answered",
        value={line.title: line.advice or line.answer.value for line in lines},
        text="\n".join(line.text for line in lines),
        reading=question.title,
        program=str(program),
        support=min(answer.support or 0 for answer in known),
        evidence=list(cited.values())[:MAX_EVIDENCE],
        evidence_total=len(cited),
        lines=lines,
    )
