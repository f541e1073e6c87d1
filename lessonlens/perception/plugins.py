"""Other people's detectors, found through the entry point `lessonlens.detectors`."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Literal, Protocol

from lessonlens.perception.observations import Findings, Observation
from lessonlens.perception.transcript import Piece
from lessonlens.schema.vocabulary import VOCABULARY

if TYPE_CHECKING:
    from lessonlens.perception.recordings.media import Media

ENTRY_POINT = "lessonlens.detectors"
_OURS = {"turn", "activity", *(name for name, entry in VOCABULARY.items() if entry.made_of)}


class Detector(Protocol):
    """The entry point names a class like this, which is made with no arguments."""

    modality: Literal["text", "audio", "video"]
    predicates: Sequence[str]

    def detect(self, material: Any) -> Iterable[Observation]:
        """For text, `material` is the transcript's pieces. Otherwise it is one recording's `Media`."""


def plugged_in(material: "list[Piece] | Media", recording: str | None = None) -> tuple[list[Findings], list[str]]:
    """A detector that fails is named, and what it looks for stays unobserved."""
    has = {"text": True} if isinstance(material, list) else {"audio": material.has_sound, "video": material.has_picture}
    found, warnings = [], []
    for entry in sorted(entry_points(group=ENTRY_POINT), key=lambda entry: entry.name):
        try:
            detector: Detector = entry.load()()
            if detector.modality not in ("text", "audio", "video"):
                raise ValueError("its modality must be text, audio or video")
            if has.get(detector.modality):
                own = deepcopy(material) if isinstance(material, list) else material
                found.append(_checked(entry.name, detector, list(detector.detect(own)), recording))
        except Exception as error:  # it is not our code, and the rest of a long import is worth keeping
            warnings.append(f"the detector {entry.name!r} failed, and was left out ({type(error).__name__}: {error})")
    return found, warnings


def _checked(name: str, detector: Detector, observations: list[Observation], recording: str | None) -> Findings:
    findings = Findings(
        detector=name,
        modality=detector.modality,
        recording=recording,
        predicates=list(detector.predicates),
        observations=observations,
    )
    if wrong := _OURS.intersection(findings.predicates):
        raise ValueError(f"{wrong.pop()} can't come from a plug-in")
    if unlisted := {seen.predicate for seen in findings.observations} - set(findings.predicates):
        raise ValueError(f"{unlisted.pop()} is not among its predicates")
    return findings
