import base64
import io
import json
import re
import wave
from pathlib import Path

import httpx
import numpy as np
import pytest
import torch
from builders import SCRIPT, TOKEN, fact
from PIL import Image

from lessonlens import InputError
from lessonlens.affect.controller import gate
from lessonlens.affect.fusion import fuse
from lessonlens.affect.personalizing import example_unit
from lessonlens.affect.rule_base import RuleBase, Situation
from lessonlens.affect.states import STATES
from lessonlens.affect.training.text import focal_loss
from lessonlens.schema.policy import parse_policy
from lessonlens.schema.teaching import Item, Scores, Step
from lessonlens.workflows.teaching import tutor
from lessonlens.workflows.teaching.report import report

EASY, MEDIUM, HARD = example_unit()
NAN = float("nan")
CONSENT = (
    '[affect]\nvoice = true\nface = true\n[affect.consent]\nrecorded_by = "Head"\ndate = 2026-09-01\nlearners = ["s1"]'
)


@pytest.fixture(scope="module")
def rules(sandbox):
    return RuleBase((), sandbox)


@pytest.fixture
def step(empty, rules, monkeypatch):
    """A step in which the text is the state's own name, and is read with certainty."""

    def sense(text, signals, explain):
        chances = np.full(6, 1 / 6) if text == "?" else np.eye(6)[STATES.index(text)]
        return tutor.Sensed(chances, [text], {"text": 1}, False)

    monkeypatch.setattr(tutor, "sense", sense)
    monkeypatch.setattr(tutor, "RuleBase", lambda files, sandbox: rules)
    return lambda state, item=MEDIUM, learner="s1", **more: empty.tutor.step(
        Step(learner=learner, item=item, text=state, **more)
    )


@pytest.mark.parametrize(
    ("holds", "action"),
    [
        (lambda s: s.emotion == "frustrated" and s.item_difficulty == "high", "provide_hint"),
        (lambda s: s.emotion == "bored" and s.item_difficulty == "low", "increase_challenge"),
        (lambda s: s.emotion == "confused" and s.repetition_count > 2, "rephrase_instruction"),
        (lambda s: s.emotion == "frustrated", "help_video"),
        (lambda s: s.emotion == "bored", "interactive_quiz"),
        (lambda s: s.emotion == "engaged", "continue_current_path"),
    ],
)
def test_the_papers_rules_fire_as_written(rules, holds, action):
    situations = [situation for situation in rules.situations if holds(situation)]
    assert situations and all(action in [rule.suggests for rule in rules.suggesting(one)] for one in situations)


@pytest.mark.parametrize(
    ("situation", "action"),
    [
        (Situation("frustrated", "high"), "provide_hint"),
        (Situation("frustrated", "low"), "help_video"),
        (Situation("bored", "low"), "increase_challenge"),
        (Situation("confused", None, 2), "provide_hint"),
        (Situation("confused", None, 3), "rephrase_instruction"),
        (Situation("confused", None, 900, 0.499, 40), "ask_the_teacher"),
        (Situation("confused", None, 900, 0.5, 40), "rephrase_instruction"),
    ],
)
def test_the_most_particular_rule_comes_first(rules, situation, action):
    assert rules.suggesting(situation)[0].suggests == action


def test_the_rules_have_no_conflict_gap_or_idle_rule(rules):
    assert list(rules.problems().lines()) == []


def test_the_checker_finds_each_kind_of_problem(empty, command):
    (folder := empty.archive.rules_folder / "teaching").mkdir(parents=True)
    (folder / "ours.rules").write_text("""
        rule continue_when_engaged "x"; when: emotion | valued "engaged"
          | with (recent_score | where value more_than 0.3);
          suggests continue_current_path; because "x";
        rule late "x"; when: emotion | valued "happy" | with (repetition_count | where value exactly 7);
          suggests take_a_break; because "x";
        rule never "x"; when: doing_well | with doing_poorly;
        rule shadowed "x"; when: emotion | valued "bored" | with doing_well; suggests provide_hint; because "x";
        rule shadow "x"; when: emotion | valued "bored"; suggests interactive_quiz; overrides shadowed; because "x";
    """)
    status, out, _ = command("teaching", "rules")
    assert status == 2 and re.search("Conflict: .*late.* repetition_count 7", out)
    assert "Gap: nothing is suggested" in out and "emotion engaged" in out
    assert "never can never fire" in out and "shadowed is overridden wherever it fires" in out


@pytest.mark.parametrize(
    ("chances", "outcome"),
    [
        ([0.9, 0.1, 0, 0, 0, 0], "rules"),
        ([0.66, *[0.068] * 5], "fallback"),
        ([0.5, 0.5, 0, 0, 0, 0], "fallback"),
        ([0.4, 0.3, 0.3, 0, 0, 0], "deferred"),
    ],
)
def test_the_gate_needs_both_probability_and_entropy(chances, outcome):
    passed, why = gate(np.array(chances), parse_policy(""))
    assert passed == outcome and (why is None) == (outcome == "rules")


def test_alternating_states_do_not_flip_the_content(step):
    shown = [step(state, repetitions=0).show for state in ["bored", "frustrated"] * 3 + ["bored", "bored", "engaged"]]
    assert shown == ["quiz", *["video"] * 6, "quiz", "quiz"]


def test_a_step_counts_tries_and_uses_the_next_suggestion_if_a_variant_is_missing(step):
    assert [step("confused").show for _ in range(4)] == ["hint", "hint", "hint", "rephrasing"]
    only_video = Item(id="x", difficulty="high", variants={"video": "v.mp4"})
    found = step("frustrated", only_video, "s2")
    assert (found.show, found.content, found.rule) == ("video", "v.mp4", "video_when_frustrated")
    assert step("bored", only_video, "s3").why == "The item has no quiz variant, so it stays as it is."
    unsure = step("?", learner="s4")
    assert (unsure.show, unsure.action, unsure.affect.gate) == ("main", None, "deferred") and "0.17" in unsure.why


def test_the_report_gives_time_and_gain_by_condition(step, empty):
    log = empty.tutor.log
    for learner, condition, seconds, pre, post in [
        ("a", "control", 60, 0.2, 0.6),
        ("b", "neuro_symbolic", 120, 0.5, 1),
        ("c", "neuro_symbolic", 240, 0.6, 0.7),
        ("d", "neuro_symbolic", 180, 1, 1),
        ("e", "trial", 9, 0, 1),
    ]:
        found = step("frustrated", learner=learner, condition=condition)
        assert found.show == ("main" if condition == "control" else "video")
        log.set_outcome(found.id, "left" if learner == "c" else "completed", seconds)
        log.set_scores(Scores(learner=learner, pre=pre))
        log.set_scores(Scores(learner=learner, post=post))
    columns = ("condition", "learners", "minutes_on_task", "normalized_gain", "share_who_left")
    found = [tuple(row[name] for name in columns) for row in report(log)]
    assert found == [("control", 1, 1, 0.5, 0), ("neuro_symbolic", 3, 3, 0.625, 0.333)]


def test_erasing_a_learner_clears_their_steps_and_scores(step, empty):
    for learner in ("s-1042", "s-1043"):
        step("bored", learner=learner)
        empty.tutor.log.set_scores(Scores(learner=learner, pre=0.5))
    assert len(empty.export_student("s-1042")["steps"]) == 1
    empty.erase("s-1042")
    assert b"s-1042" not in (empty.archive.folder / "catalogue.sqlite").read_bytes()
    assert [one.learner for one in empty.tutor.log.newest()] == ["s-1043"]


def test_fusion_copes_with_what_is_missing_and_an_encoder_keeps_to_its_states():
    text, face, missing = [0.5, 0.1, 0, 0, 0.1, 0.3], [NAN, NAN, NAN, NAN, 1, 0], [NAN] * 6
    fused, weights = fuse(
        np.array([[text, missing, missing], [text, missing, face], [missing, missing, face]]), np.zeros((3, 2))
    )
    assert weights.tolist() == [[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]]
    assert fused[0] == pytest.approx(text) and fused[1] == pytest.approx([0.5, 0.1, 0, 0, 0.25, 0.15])
    assert gate(fused[2], parse_policy(""))[0] == "deferred"


def test_the_loss_weighs_rare_states_up_and_easy_examples_down():
    counts = torch.tensor([5000.0, 50])

    def loss(lead, label):
        return float(
            focal_loss(
                torch.tensor([[0.0, 0.0]]).index_fill(1, torch.tensor([label]), lead), torch.tensor([label]), counts
            )
        )

    assert loss(0, 1) / loss(0, 0) == pytest.approx((1 - 0.999**5000) / (1 - 0.999**50), rel=1e-3)
    assert loss(np.log(9), 0) / loss(0, 0) == pytest.approx(0.1**2 * np.log(0.9) / (0.5**2 * np.log(0.5)), rel=1e-3)


def test_the_affect_command_reads_each_state(command, tmp_path):
    said = {
        "bored": "ugh this is so dull, we did all of it last year",
        "confused": "I'm lost, I don't understand where the seven comes from",
        "engaged": "Ooh, I wonder whether it works for bigger numbers too! Can we try?",
        "frustrated": "I hate this stupid thing, it marks everything wrong",
        "happy": "Yay, I got it right, I'm so glad",
        "neutral": "The answer is twelve.",
    }
    lines = [{"id": state, "text": text} for state, text in said.items()]
    lines += [{"id": "es", "text": "No entiendo nada de lo que dice el problema"}, {"id": 8, "text": " "}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    status, _, errors = command("affect", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", "--explain")
    *found, spanish, empty = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [(one["id"], one["state"]) for one in found] == list(zip(said, said, strict=True))
    assert all(sum(one["probabilities"].values()) == pytest.approx(1, abs=1e-4) for one in found)
    assert found[3]["suggestions"][0]["action"] == "help_video" and {"hate", "stupid"} & {*found[3]["words"]}
    assert (spanish["gate"], spanish["suggestions"]) == ("deferred", [])
    assert status == 2 and empty["status"] == "error" and "line 8" in errors


def tone(pitch):
    with wave.open(file := io.BytesIO(), "wb") as out:
        out.setparams((1, 2, 16_000, 0, "NONE", ""))
        out.writeframes((np.sin(np.arange(16_000) * pitch / 2546) * 9000).astype("<i2").tobytes())
    return file.getvalue()


def picture(colour):
    Image.new("RGB", (64, 64), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_voice_and_face_need_the_policy_and_that_learners_consent(empty):
    def send(learner, voice=tone(200)):  # noqa: B008
        files = {"voice": base64.b64encode(voice), "face": base64.b64encode(picture("grey"))}
        return empty.tutor.step(Step(learner=learner, item=EASY, text="This is so boring", **files))

    with pytest.raises(InputError, match="off in the school's policy"):
        send("s1")
    with pytest.raises(InputError, match="consent"):
        parse_policy("[affect]\nvoice = true")
    empty.archive.policy_file.write_text(CONSENT)
    with pytest.raises(InputError, match="records no consent"):
        send("s2")
    with pytest.raises(InputError, match="not a sound file"):
        send("s1", b"#EXTM3U\nother.wav")
    found = send("s1").affect
    assert found.state == "bored" and list(found.weights) == ["text", "voice", "face"]


def test_a_school_trains_voice_and_face_on_its_own_data(command, tmp_path):
    rows = ["Person,State,Voice,Face"]
    for number in range(10):
        state, name = ("bored", "engaged")[number % 2], tmp_path / str(number)
        name.with_suffix(".wav").write_bytes(tone(120 + number + 600 * (number % 2)))
        name.with_suffix(".png").write_bytes(picture((200 * (number % 2), number, 0)))
        rows.append(f"p{number // 2},{state},{number}.wav,{number}.png")
    (tmp_path / "own.csv").write_text("\n".join(rows))
    status, out, _ = command("train", "affect", "--own", tmp_path / "own.csv", "--out", tmp_path / "weights")
    figures = {line.partition(",")[0]: json.loads(line[line.index("{") :]) for line in out.splitlines()}
    assert status == 0 and figures["voice"]["f1"] == figures["face"]["f1"] == {"bored": 1, "engaged": 1}


def test_the_documented_calls_work(empty, serve):
    page = (Path(__file__).parents[1] / "docs/affect.md").read_text(encoding="utf-8")
    calls = re.findall(r"curl .*?-X (\w+) \$API(\S+)[^']*'(.*?)'", page, re.DOTALL)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"{serve(empty)}/api/teaching", headers=headers, trust_env=False, timeout=120) as client:
        first, *_ = [
            client.request(method, path, json=json.loads(body)).raise_for_status() for method, path, body in calls
        ]
        assert first.json()["show"] == "hint"
        assert client.get("/report").json()[0]["normalized_gain"] == 0.5
        assert client.put("/steps/99/outcome", json={"did": "left"}).status_code == 400


def test_how_the_class_sounded_is_answered_without_names(empty, tmp_path):
    turns = [("Teacher", "Try number four now."), ("Ida", "It's twelve."), ("Teacher", "And number five?")]
    turns += [("Jo", "Ugh, I hate this, it's so stupid, it never works!"), ("Teacher", "Let's look together.")]
    (tmp_path / "day.txt").write_text("\n".join(f"[00:0{n}:00] {who}: {text}" for n, (who, text) in enumerate(turns)))
    empty.import_files(tmp_path / "day.txt")
    assert empty.ask("When did the class sound bored?", "day").reason == "not_observed"
    answer = empty.ask("When did the class sound frustrated?", "day")
    assert answer.value == 180 and "stupid" in answer.evidence[0].text and "Jo" not in answer.model_dump_json()
    assert [empty.ask(question, "day").reason for question in ("Who sounded frustrated?", "Was Jo frustrated?")] == [
        "policy"
    ] * 2


@pytest.mark.parametrize(
    "program",
    [
        "sounds_frustrated",
        "turn | with sounds_frustrated",
        "turn | with sounds_frustrated | who",
        'sounds_frustrated | by "Will" | count',
        "sounds_frustrated | per student | count",
        "grumbles | who",
        "wills_grumbles | any",
    ],
)
def test_one_source_never_puts_a_name_to_how_somebody_sounded(given, empty, program):
    empty.archive.rules_folder.mkdir()
    (empty.archive.rules_folder / "a.rules").write_text(
        'rule grumbles "x"; when: sounds_frustrated; rule wills_grumbles "x"; when: grumbles | by "Will";'
    )
    run = given([*SCRIPT[:3], ("Will", 30, 34, "Ugh.", "sounds_frustrated")], observed=["turn", "sounds_frustrated"])
    answer = run(program)
    assert answer.reason == "policy" or (answer.value and "Will" not in answer.model_dump_json())


def test_a_second_source_lets_the_alert_through(given):
    seen = fact("sounds_frustrated", "Will", 20, 25)
    run = given(
        [*SCRIPT[:3], ("Will", 30, 34, "Ugh.", "sounds_frustrated")], [seen], observed=["turn", "sounds_frustrated"]
    )
    assert run("sounds_frustrated | by students | who").value == ["Will"]
