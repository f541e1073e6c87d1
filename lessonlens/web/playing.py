"""Which stretch of which recording a moment of a lesson plays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from urllib.parse import urlencode

from lessonlens.archive.store import Archive
from lessonlens.schema.facts import HIDDEN, Fact
from lessonlens.schema.lessons import Recording
from lessonlens.workflows.correcting import Draft

_OVERRUN = 0.35
"""A browser stops up to a quarter of a second late."""
_MARGIN, _WITH_NO_END, _LONGEST_SIGHT = 0.2, 10, 15
_SAMPLE, _SAMPLES = 7, 3


@dataclass(frozen=True)
class Clip:
    address: str
    shows_picture: bool
    may_go_on: bool


class Player:
    """One lesson's. Where somebody has opted out, there is no picture, and nothing plays that has their voice in it."""

    def __init__(self, archive: Archive, lesson_id: str) -> None:
        self._archive, self._id, self.copies = archive, lesson_id, archive.copies(lesson_id)

    @cached_property
    def facts(self) -> dict[str, Fact]:
        return {fact.id: fact for fact in self._archive.lesson(self._id).facts}

    @cached_property
    def hides_somebody(self) -> bool:
        has_corrections = self._archive.corrections(self._id) is not None
        return has_corrections and bool(Draft.load(self._archive, self._id).hidden(self._archive))

    def of(self, fact_id: str, longest: float | None = None) -> Clip | None:
        if not self.copies or (fact := self.facts.get(fact_id)) is None or fact.start is None:
            return None
        camera = (fact.model_extra or {}).get("recording")
        start, end = fact.start, fact.end if fact.end and fact.end > fact.start else fact.start + _WITH_NO_END
        end = min(end, start + (longest or (_LONGEST_SIGHT if camera else end)))
        is_seen = fact.provenance.modality == "video"
        if self.hides_somebody and (is_seen or any(first < end and start < last for first, last in self._hidden_talk)):
            return None
        fitting = [
            recording
            for recording in self._recordings
            if recording.offset - _MARGIN <= start < recording.offset + recording.duration
            and (recording.key == camera if camera else recording.has_sound)
        ]
        if not (recording := max(fitting, key=lambda recording: recording.has_picture, default=None)):
            return None
        margin, end = (0, max(end - _OVERRUN, start + 0.05)) if self.hides_somebody else (_MARGIN, end)
        times = f"{max(start - margin - recording.offset, 0):.2f},{end + margin - recording.offset:.2f}"
        address = f"/api/lesson/recording?{urlencode({'id': self._id, 'key': recording.key})}#t={times}"
        return Clip(address, recording.has_picture and not self.hides_somebody, not self.hides_somebody)

    def samples(self, person: str) -> list[Clip]:
        """Their longest turns. Hearing several shows whether one label holds two voices."""
        turns = (
            [f for f in self.facts.values() if f.predicate == "turn" and f.args[:1] == [person]] if self.copies else []
        )
        turns.sort(key=lambda turn: -min(len(str(turn.value or "")), 120) * turn.confidence)
        return list(islice(filter(None, (self.of(turn.id, _SAMPLE) for turn in turns)), _SAMPLES))

    @cached_property
    def _recordings(self) -> list[Recording]:
        return [r for r in self._archive.entry(self._id).header.recorded_with if r.key in self.copies]

    @cached_property
    def _hidden_talk(self) -> list[tuple[float, float]]:
        hidden = (fact for fact in self.facts.values() if fact.args and fact.args[0] in HIDDEN)
        return [(fact.start or 0, fact.end or (fact.start or 0) + _WITH_NO_END) for fact in hidden]


def players(archive: Archive) -> Callable[[str], Player]:
    """For one page, which may cite many lessons."""
    return cache(lambda lesson_id: Player(archive, lesson_id))
