"""The training set: templates whose sources, subjects and windows are sampled, then worded as teachers type."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lessonlens.agent.task import Task, make_task, renamed
from lessonlens.agent.training.canonical import canonical
from lessonlens.agent.training.follow_ups import follow_up
from lessonlens.agent.training.templates import GROUPS, NEW_ACT, PEOPLE, Filler, Template, question_words
from lessonlens.dsl.checker import check
from lessonlens.dsl.syntax import Program, ProgramError, parse
from lessonlens.linking.question import KnownNames
from lessonlens.linking.spelling import Lexicon
from lessonlens.linking.words import fold
from lessonlens.schema.vocabulary import extended

_KNOWN = KnownNames(PEOPLE, GROUPS, vocabulary=extended([NEW_ACT]))
_ASKS_WHO = re.compile(
    r"^(who|(?:which|what|how many) (?:of my |of the )?(?:students?|kids?|children|pupils)) (?!in |from |of )", re.I
)
_SAYS_TURNS = re.compile(
    r"often|time|turn|frequen|number|count|many|comment|remark|contribution|utterance|veces|interven", re.I
)
_RANKS_BY_COUNT = re.compile(r"\| count \| (most|least|top|bottom|(is|having) \w+ \()")
_LONGEST_QUESTION = 260


@dataclass(frozen=True)
class Example:
    question: str
    program: str
    template: Template


def examples(templates: Sequence[Template], seed: int) -> Iterator[Example]:
    """An endless stream that goes through every template before it repeats one."""
    chance, lexicon = random.Random(seed), Lexicon(question_words())
    while True:
        for template in chance.sample(templates, len(templates)):
            if template.programs[0].startswith("defer") and chance.random() < 0.35:
                continue
            question, text = _worded(template, chance)
            try:
                program = canonical(parse(text))
                check(program, _KNOWN.vocabulary)
            except ProgramError:
                continue
            drawn = [(_as_typed(question, template.language, chance), None, program)]
            if chance.random() < 0.1 and (pair := follow_up(program, Filler(chance, template.language))):
                alone = chance.random() < 0.25
                drawn.append((pair[0], None, parse("defer follow_up")) if alone else (pair[0], program, pair[1]))  # type: ignore[arg-type]
            for typed, previous, wanted in drawn:
                task = make_task(typed, _KNOWN, lexicon, previous)
                if len(task.text) <= _LONGEST_QUESTION and (written := with_slots(wanted, task)):
                    yield Example(task.text, written, template)


def with_slots(program: Program, task: Task) -> str | None:
    """The program as a model should write it; None if the question does not hold one of its strings."""
    spans = {fold(text): shown for shown, typed in reversed(task.question.spans.items()) for text in (shown, typed)}
    try:
        written = str(canonical(program).with_texts(lambda text: spans[fold(text)]))
    except KeyError:
        return None
    written = renamed(written, {name: slot for slot, name in task.acts.items()})
    return None if NEW_ACT in written else written


def _worded(template: Template, chance: random.Random) -> tuple[str, str]:
    question, program = template.question, chance.choice(template.programs)
    filler = Filler(
        chance,
        template.language,
        silent_acts=not re.search("about|in_language|words|time|longest|shortest", program),
        compound_acts=not re.search(r"about|in_language|\| or |\{[st]2\}", program),
    )
    clauses = []
    one_subject = len(re.findall(r"\| by ", program)) == program.count("| by students") <= 1
    about_students = (
        one_subject and "of_which" not in program and re.search(r"by students.*\| who|@ \| per student", program)
    )
    if about_students and chance.random() < 0.07 and _ASKS_WHO.match(question):
        question = _ASKS_WHO.sub(r"\1 [in/from/at/in] {G9} ", question)
        program = _narrowed(program, '| by "{G9}"', replacing=True)
    elif about_students and "not by" not in program and chance.random() < 0.06:
        clauses.append(filler.phrase("exclusions").replace("{P}", "{P9}"))
        program = _narrowed(program, '| not by "{P9}"', replacing=False)
    when = window = ""
    if "@" in program and chance.random() < (0.8 if "{when}" in question else 0.33):
        when, window = re.sub(r"\{([ATN])", r"{\1w", filler.phrase("windows")).split(" => ")
    elif chance.random() < 0.1 and not re.search("lesson|lecci", question + program):
        when = filler.phrase("fillers")
    if "{when}" not in question and when:
        clauses.append(when)
    question = question.replace("{when}", when)
    for clause in clauses:
        question = _with_clause(question, clause, chance)
    question, program = filler.question(question), filler.program(program.replace("@", f"| {window}" if window else ""))
    # Whether "spoke most" means turns or time is open, and the model should be in two minds about it.
    is_vague = filler.values.get("s") == "turn" and _RANKS_BY_COUNT.search(program) and not _SAYS_TURNS.search(question)
    if is_vague and program.startswith("turn") and chance.random() < 0.5:
        program = program.replace("| count", "| total time")
    return question, program


def _narrowed(program: str, stage: str, replacing: bool) -> str:
    if "| by students" in program:
        return program.replace("| by students", stage if replacing else f"| by students {stage}", 1)
    return program.replace("@ | per student", f"{stage} @ | per student", 1)


def _with_clause(question: str, clause: str, chance: random.Random) -> str:
    body, ending = re.fullmatch(r"(.*?)([?.!]*)", question).groups()  # type: ignore[union-attr]
    if chance.random() < 0.3 or re.search(r"[?.:]", re.sub(r"\{.*?\}", "", body)):
        lowered = re.sub(r"(^¿?\[?|/)([A-Z])(?=[a-zé ])", lambda m: m[1] + m[2].lower(), question)
        return f"{clause}{chance.choice([',', ',', ',', '', '', ':'])} {lowered}"
    return f"{body} {clause}{ending}"


def _as_typed(question: str, language: str, chance: random.Random) -> str:
    filler = Filler(chance, language)
    if chance.random() < 0.1:
        question = _with_slip(question, chance)
    if chance.random() < 0.05:
        question = (
            f"{question.rstrip('.')}{'' if question.endswith('?') else '.'} {filler.question(filler.phrase('closers'))}"
        )
    elif chance.random() < 0.25:
        question = question.rstrip("?.")
    if chance.random() < 0.14:
        question = f"{filler.question(filler.phrase('preambles'))} {question}"
    if chance.random() < 0.1:
        question = question.replace("'", "").replace(",", "")
    return " ".join(question.split()).replace(" ?", "?").replace(" ,", ",")


def _with_slip(question: str, chance: random.Random) -> str:
    letters = [match.start() for match in re.finditer(r"(?<=[a-z])[a-z](?=[a-z])", question)]
    if not letters:
        return question
    at = chance.choice(letters)
    slips = [question[at + 1] + question[at], question[at + 1], question[at] * 2 + question[at + 1]]
    return question[:at] + chance.choice(slips) + question[at + 2 :]
