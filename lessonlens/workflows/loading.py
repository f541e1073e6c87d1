"""Loads lessons for programs to run on. A few are loaded whole and kept; of very many, only what the programs read."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from lessonlens.archive.records import Records
from lessonlens.archive.store import Archive
from lessonlens.dsl.checker import Call, check
from lessonlens.dsl.lesson_set import LessonSet, Reach
from lessonlens.dsl.needs import reach_of
from lessonlens.dsl.syntax import Pipeline, Program, Word
from lessonlens.linking.scope import lessons_in
from lessonlens.policy.reasoning import Reasoner
from lessonlens.rules.loading import Library, library_of
from lessonlens.sandbox.supervisor import Sandbox
from lessonlens.schema.errors import InputError
from lessonlens.schema.lessons import Listed
from lessonlens.schema.vocabulary import Vocabulary, extended
from lessonlens.workflows.retention import finish_opt_outs

_LOADED_WHOLE = 100
_ROOM_FOR_MORE = 6_000_000
_SAMPLED, _SAMPLED_FOR_A_NAME = 50, 4


class Loader:
    def __init__(self, archive: Archive, sandbox: Sandbox) -> None:
        self._archive, self._sandbox = archive, sandbox
        # A lesson's file is never rewritten, so its name says whether the tables are still good.
        self._small = lru_cache(maxsize=8)(
            lambda ids, apart, as_decided, version: self.load(ids, apart, as_decided=as_decided)
        )
        self._large: tuple[object, Reach, Reasoner] | None = None

    def forget(self) -> None:
        self._small.cache_clear()
        self._large = None

    def chosen(self, scope: Sequence[str], lesson: str | None) -> Sequence[Listed]:
        listing = self._archive.listing
        finish_opt_outs(self._archive, None if scope or lesson is None else [lesson])
        own = [] if lesson is None else listing.with_ids([self._archive.entry(lesson).header.lesson])
        if not (own or listing.count()):
            raise InputError("the archive has no lessons; add one with `lessonlens import FILE`")
        return lessons_in(scope, listing) if scope else own or listing.everything()

    def reasoner(
        self, lessons: Sequence[Listed], program: Program | None = None, as_decided: bool = True, apart: bool = False
    ) -> Reasoner:
        ids = tuple(listed.lesson for listed in lessons)
        decisions = Records(self._archive).decisions(ids)
        version = (tuple(listed.file for listed in lessons), tuple(self._archive.own_files()), tuple(decisions.items()))
        if program is None or len(lessons) <= _LOADED_WHOLE:
            return self._small(ids, apart, as_decided, version)
        library = library_of(self._archive)
        reach = reach_for([program], library, vocabulary_of(self._archive, library))
        kept = self._large
        if not (kept and kept[0] == version and kept[1] | reach == kept[1]):
            # Questions tend to come back to the same facts, so what was loaded is loaded again, while there is room.
            if kept and kept[0] == version and kept[2].lessons.facts.height < _ROOM_FOR_MORE:
                reach |= kept[1]
            self._large = kept = None
            self._large = kept = version, reach, self.load(ids, reach=reach)
        return kept[2]

    def load(
        self,
        ids: Sequence[str],
        apart: bool = False,
        reach: Reach = Reach(),  # noqa: B008
        as_decided: bool = True,
    ) -> Reasoner:
        self._sandbox.start()
        library, archive = library_of(self._archive), self._archive
        decisions = Records(archive).decisions(ids) if as_decided else {}
        known = vocabulary_of(archive, library) if apart or len(ids) > 1 else library.vocabulary
        with archive.reading(ids) as (entries, read):
            lessons = LessonSet([entry.header for entry in entries], read, known, apart, reach)
        # Within one lesson, a teacher's "Alex" is its Alexander, whoever else the archive holds.
        is_spelled_right = cache(archive.listing.is_a_name) if apart or len(ids) > 1 else lambda name: False
        return Reasoner(lessons, library, archive.policy, decisions, self._sandbox, is_spelled_right)

    def sample(self, lessons: Sequence[Listed], name_words: Iterable[str], always: bool = False) -> Sequence[Listed]:
        """Enough of many lessons to understand a question by: a spread of them, and some with each name in it."""
        if len(lessons) <= (_SAMPLED if always else _LOADED_WHOLE):
            return lessons
        chosen = {listed.lesson for listed in _spread(lessons, _SAMPLED)}
        for word in name_words:
            having = self._archive.listing.with_name_words([word])
            theirs = _spread([listed for listed in lessons if listed.lesson in having], _SAMPLED_FOR_A_NAME)
            chosen |= {listed.lesson for listed in theirs}
        return [listed for listed in lessons if listed.lesson in chosen]


def _spread(lessons: Sequence[Listed], most: int) -> list[Listed]:
    return [lessons[step * len(lessons) // most] for step in range(most)] if lessons else []


def vocabulary_of(archive: Archive, library: Library) -> Vocabulary:
    return {**extended(archive.listing.predicates()), **library.vocabulary}


def calls_of(program: Program, library: Library, vocabulary: Vocabulary) -> list[Call]:
    """Its own, or those of the saved question that it names."""
    programs = [program]
    match program.result:
        case Pipeline(Word(name), ()) if saved := library.questions.get(name):
            programs = [
                Program(one) for one in ([saved.pipeline] if saved.pipeline else [c.pipeline for c in saved.clauses])
            ]
    return [call for one in programs if isinstance(call := check(one, vocabulary), Call)]


def reach_for(programs: Iterable[Program], library: Library, vocabulary: Vocabulary) -> Reach:
    calls = [call for program in programs for call in calls_of(program, library, vocabulary)]
    rules = library.needed(name for call in calls for name in call.predicates())
    clauses = [(library.calls[rule.name, clause], True) for rule in rules for clause in rule.clauses]
    reach = reach_of([*((call, False) for call in calls), *clauses], vocabulary)
    # Whether sources agree is told from all of a student's facts.
    return (
        Reach(None, frozenset({"family", "modality", "detector", *(reach.columns or ())}))
        if any(rule.of("alert") for rule in rules)
        else reach
    )
