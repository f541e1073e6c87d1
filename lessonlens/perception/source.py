"""Everything that a lesson is perceived from. The archive keeps it, so that a correction needs no file."""

from collections import Counter
from dataclasses import dataclass, replace

from pydantic import BaseModel

from lessonlens.perception.observations import Findings
from lessonlens.perception.speakers import Attendance, identify, known_as, label_key, role_of
from lessonlens.perception.transcript import Piece, Transcript
from lessonlens.schema.errors import InputError
from lessonlens.schema.facts import Role
from lessonlens.schema.lessons import Person, Recording, Seat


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
    recordings: list[Recording] = []
    findings: list[Findings] = []

    @property
    def seats(self) -> list[Seat]:
        return [seat for recording in self.recordings for seat in recording.seats]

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
            replace(piece, speaker=self.reassigned[anchor], role=None, group=None, voice=1.0)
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

    def set_transcript(self, retimed: Transcript) -> None:
        """The same pieces, perhaps with other times, which the anchors of corrections follow."""
        before, self.transcript = self.anchors, retimed
        moved = dict(zip(before, self.anchors, strict=False))
        self.reassigned = {moved.get(anchor, anchor): label for anchor, label in self.reassigned.items()}

    def move(self, key: str, offset: float) -> None:
        recording = next((recording for recording in self.recordings if recording.key == key), None)
        if recording is None:
            raise InputError("the lesson has no such recording")
        if recording.gives_the_times and offset != recording.offset:
            raise InputError(f"the lesson's times come from {recording.file}, so it can't be moved")
        recording.offset = offset

    def attendance(self) -> Attendance:
        attendance = identify(self.pieces, self.roster)
        for name in (seat.person for seat in self.seats if seat.person):
            if known_as(name, attendance.people) is None:
                role = self.roles.get(label_key(name), "teacher" if role_of(name) == "teacher" else "student")
                attendance.people.append(Person(name=name, role=role))
        return attendance

    def keys_by_name(self) -> dict[str, set[str]]:
        """For each person, the labels that stand for them: none if they were silent."""
        attendance = self.attendance()
        keys: dict[str, set[str]] = {person.name: set() for person in attendance.people}
        for key, speaker in zip(self.keys, attendance.speakers, strict=True):
            if speaker.name:
                keys[speaker.name].add(key)
        return keys
