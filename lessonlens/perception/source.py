"""Everything that a lesson is perceived from. The archive keeps it, so that a correction needs no file."""

from collections import Counter
from dataclasses import dataclass, replace

from pydantic import BaseModel

from lessonlens.perception.speakers import Attendance, identify, label_key
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.facts import Role
from lessonlens.schema.lessons import Person


@dataclass(frozen=True)
class Planned:
    """An activity in a lesson plan."""

    name: str
    place: str
    start: float | None = None
    end: float | None = None
    length: float | None = None


class Source(BaseModel):
    file: str
    transcript: Transcript
    roster: list[Person] = []
    plan: list[Planned] = []
    labels: dict[int, dict[str, str]] = {}
    """What people coded, by row and head."""
    names: dict[str, str] = {}
    """What to call the speaker behind a label, by the label's key."""
    roles: dict[str, Role] = {}
    reassigned: dict[str, str] = {}
    """The label that a piece should have had, by the piece's anchor."""

    @property
    def anchors(self) -> list[str]:
        """For each piece, what finds it again in a new copy of the file."""
        seen: Counter[str] = Counter()
        anchors = []
        for piece in self.transcript.pieces:
            seen[said := f"{piece.start} {piece.text[:80]}"] += 1
            anchors.append(f"{seen[said]} {said}")
        return anchors

    @property
    def labelled(self) -> list[Piece]:
        if not self.reassigned:
            return self.transcript.pieces
        return [
            replace(piece, speaker=self.reassigned[anchor], role=None, group=None)
            if anchor in self.reassigned
            else piece
            for piece, anchor in zip(self.transcript.pieces, self.anchors, strict=True)
        ]

    @property
    def keys(self) -> list[str]:
        """For each piece, the key of its label."""
        return [label_key(piece.speaker) for piece in self.labelled]

    @property
    def pieces(self) -> list[Piece]:
        return [
            replace(piece, speaker=self.names.get(key, piece.speaker), role=self.roles.get(key, piece.role))
            for piece, key in zip(self.labelled, self.keys, strict=True)
        ]

    def attendance(self) -> Attendance:
        return identify(self.pieces, self.roster)

    def keys_by_name(self) -> dict[str, set[str]]:
        """For each person, the labels that stand for them: none if they were silent."""
        attendance = self.attendance()
        keys: dict[str, set[str]] = {person.name: set() for person in attendance.people}
        for key, speaker in zip(self.keys, attendance.speakers, strict=True):
            if speaker.name:
                keys[speaker.name].add(key)
        return keys
