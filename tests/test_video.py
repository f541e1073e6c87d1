"""Pictures: the real models on made-up scenes, and the rules for gestures on scripted postures."""

import numpy as np
import pytest
from media import held_upright, slide, write_media
from PIL import Image
from test_readers import written

from lessonlens.perception.observations import Findings, Observation
from lessonlens.perception.recordings.media import Media
from lessonlens.perception.video import pose, watching
from lessonlens.perception.video.gestures import gestures
from lessonlens.perception.video.people import Box
from lessonlens.perception.video.postures import Posture, posture
from lessonlens.perception.video.seats import Place
from lessonlens.schema.lessons import Seat
from lessonlens.schema.vocabulary import POSTURES

CAPTIONS = """WEBVTT

00:00.000 --> 00:01.000
<v Ms. Vega>Look at this.

00:01.000 --> 00:02.000
<v Ben>I see it.

00:05.000 --> 00:06.000
<v Grace>Plants need light.
"""


def test_a_person_gets_an_unnamed_seat_and_a_slide_marks_its_topic(empty, tmp_path):
    write_media(tmp_path / "a.mp4", pictures=[slide(text, True) for text in ("Welcome", "Photosynthesis")], each=3)
    empty.import_files(written(tmp_path, "a.vtt", CAPTIONS), tmp_path / "a.mp4")
    (recording,) = empty.lessons()[0].recorded_with
    assert (recording.most_in_view, [seat.person for seat in recording.seats]) == (1, [None])
    assert empty.run("hand_raise | count").value == 0
    assert empty.run('turn | by students | after "photosynthesis" | who').value == ["Grace"]
    assert max(fact.end or 0 for fact in empty.facts("a").facts) <= 6


def test_a_phone_held_upright_gives_upright_pictures(tmp_path):
    picture = Image.new("RGB", (64, 32))
    picture.paste("white", (0, 0, 16, 32))
    with Media(held_upright(write_media(tmp_path / "a.mp4", pictures=[picture]))) as media:
        _, seen = next(media.pictures(1))
    assert (seen.shape, seen[:12].min() > 200, seen[20:].max() < 50) == ((64, 32, 3), True, True)


def seated(*arms):
    """Facing the camera. An arm is its elbow and its wrist."""
    points = np.zeros((35, 2), np.float32)
    points[pose.NOSE], points[pose.EARS] = (0, -60), [(20, -62), (-20, -62)]
    points[pose.SHOULDERS] = (50, 0), (-50, 0)
    for side, (elbow, wrist) in enumerate([*arms, ((60, 70), (20, 90))][:2]):
        joints = [pose.ELBOWS[side], pose.WRISTS[side], pose.FINGERS[side]]
        points[joints] = np.array([elbow, wrist, np.add(wrist, (0, -20))]) * (1 - 2 * side, 1)
    return pose.Pose(points, np.ones(35, np.float32))


@pytest.mark.parametrize(
    ("arms", "is_raised"),
    [
        ([((70, -60), (75, -140))], True),
        ([((85, 30), (85, -45))], True),
        ([((30, 60), (15, -20))], False),
        ([((110, -40), (25, -70))], False),
        ([((70, -60), (75, -140))] * 2, False),
    ],
    ids=["high", "at head height", "under the chin", "in the hair", "a stretch"],
)
def test_what_counts_as_a_raised_hand(arms, is_raised):
    assert bool(posture(seated(*arms), None).hand) is is_raised


def test_gestures_must_be_held():
    def place(left, turned, hand_up=()):
        postures = {float(t): Posture((left, 0) if t in hand_up else None, turned, 0, 80) for t in range(8)}
        return Place([(0, Box(left, 0, left + 100, 150))], postures)

    seats = {"A": place(0, 50), "B": place(150, -50, [1]), "C": place(300, 0, [4, 5, 6])}
    assert {(seen.predicate, *seen.who, seen.value, seen.start) for seen in gestures(seats, 1)} == {
        ("gaze_target", "A", "classmate", 0),
        ("gaze_target", "B", "classmate", 0),
        ("gaze_target", "C", "ahead", 0),
        ("mutual_orientation", "A", "B", None, 0),
        ("mutual_orientation", "B", "A", None, 0),
        ("hand_raise", "C", None, 4),
    }


def test_two_cameras_give_one_fact_with_the_name_that_the_teacher_links(empty, tmp_path, monkeypatch):
    def watch(pictures, duration, number):
        hand = Observation(
            predicate="hand_raise", start=duration - 1, end=duration, confidence=0.8, who=[f"Seat {number}"]
        )
        findings = Findings(detector="posture", modality="video", predicates=POSTURES, observations=[hand])
        return watching.Watched([Seat(number=number, box=(0, 0, 1, 1), seen_at=0)], 1, [findings])

    monkeypatch.setattr(watching, "watch", watch)
    empty.import_files(written(tmp_path, "a.vtt", CAPTIONS))
    for seconds in (4, 2):
        empty.add_recording("a", write_media(tmp_path / "camera.mp4", pictures=[slide("")], each=seconds), 4 - seconds)
    assert "no names yet" in empty.run("hand_raise | who").text
    empty.link_seats("a", {1: "ben", 2: "Ben"})
    answer = empty.run("hand_raise | who")
    assert (answer.result, answer.evidence_total, answer.evidence[0].start) == (
        "Ben",
        1,
        3,
    )
    assert answer.support <= 0.7
    assert "not measured" in answer.text
    assert "covers only 67% of the lesson" in answer.text
    assert "out of view" in empty.run("hand_raise | by students | who_not").text
