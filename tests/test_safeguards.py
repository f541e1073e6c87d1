"""The policy. Each of the first six tests is a failure mode, shown with its safeguard and, where it can be, without."""

import json
import random
import time

import pytest
from builders import Scripted, fact
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st
from test_properties import seeded
from test_rules import HANDS, STRUGGLE, T, own_rules, seen

from lessonlens import InputError, LessonLens
from lessonlens.archive.records import Records
from lessonlens.dsl.operators import OPERATORS
from lessonlens.dsl.operators.sources import ROLES
from lessonlens.dsl.syntax import ProgramError
from lessonlens.workflows import reviewing

ASKS = [
    (T, 0, 5, "What is a third of nine?", "closed_question"),
    ("Will", 10, 12, "Six.", "failed_attempt"),
    ("Will", 14, 16, "Can you help?", "help_request"),
]
HAND = [seen("hand_raise", "Will", 12, 15)]


def set_policy(lens, text):
    lens.archive.policy_file.write_text(text, encoding="utf-8")


def test_one_modality_raises_no_alert(given, empty):
    run = given(ASKS, [seen("hand_raise", "Kwame", 12, 15)])
    assert run("confused").reason == "policy"
    set_policy(empty, "[alerts]\nsources = 1")
    assert run("confused").value == ["Will"]


def test_weak_recognition_weakens_what_is_derived_from_the_words(cases):
    assert cases.run("help_request | who", "sixths-noisy").reason == "low_support"
    assert cases.run("confused", "triangle-proof-noisy").reason == "low_support"
    set_policy(cases, "[recognition]\nweak_below = 0")
    assert cases.run("help_request | who", "sixths-noisy").support > 0.9
    assert cases.run("confused", "triangle-proof-noisy").value == ["Theo"]


def test_a_cue_is_not_a_construct(given, empty):
    cues = [*HAND, seen("gaze_target", "Will", 12, 15, value="worksheet")]
    assert given([ASKS[0], ("Will", 10, 12, "Three.", "claim")], cues)("confused").value == []
    own_rules(
        empty, 'rule lost "lost looks"; alert: gaze_target; when: gaze_target | in_or_after_own hand_raise 1 seconds;'
    )
    set_policy(empty, "[alerts]\nsources = 1")
    assert given(ASKS, cues)("lost | who").reason == "policy"
    assert given(ASKS, cues)("confused").value == ["Will"]


@pytest.mark.parametrize(("field", "value"), [("setting", "gym"), ("language", "fi")])
def test_untested_conditions_defer(cases, tmp_path, field, value):
    header, *facts = map(json.loads, cases.facts("triangle-proof").lines())
    facts = [one | {field: value} if field in one else one for one in facts]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, [header | {field: value}, *facts])))
    cases.import_files(tmp_path / "a.jsonl", replace=True)
    assert f"not tested on this {field}" in cases.run("confused", "triangle-proof").text
    assert cases.run("confused", "triangle-proof").status == "deferred"
    set_policy(cases, f'[tested]\n{field} = ["{value}"]')
    assert cases.run("confused", "triangle-proof").value == ["Theo"]


def test_recordings_expire_first_then_facts_and_aggregates_stay(heard, spoken, monkeypatch):
    def after(days):
        monkeypatch.setattr(time, "time", lambda: now + days * 86400)
        with LessonLens() as lens:
            return len(lens.archive.copies("spoken")), len(lens.lessons())

    now = time.time()
    set_policy(heard, "[retention]\nrecording_days = 50")
    assert after(31) == (1, 1)
    set_policy(heard, "")
    assert after(3000) == (0, 1)
    set_policy(heard, "[retention]\nfact_days = 90")
    assert (after(89), after(91)) == ((0, 1), (0, 0))
    (kept,) = Records(heard.archive).aggregates()
    assert (kept.lesson, kept.figures["turns"], spoken.path.exists()) == ("spoken", 5, True)
    assert not any(b"fractions" in path.read_bytes() for path in heard.archive.folder.rglob("*.*"))


def test_no_label_comes_without_evidence_and_support_and_no_suggestion_without_a_teacher(given, empty):
    run = given(ASKS, HAND)
    answer = run("confused")
    assert (answer.evidence_total, answer.derived[0].rules) == (4, ["confusion_candidate"])
    assert 0.55 <= answer.support <= 1
    waiting = run("check_tomorrow")
    assert (waiting.reason, waiting.evidence, "Will" in waiting.model_dump_json()) == ("policy", [], False)
    (suggestion,) = reviewing.suggestions(empty, "small")
    assert [moment.text for moment in suggestion.moments] == ["Six.", "Can you help?"]
    for decision, value in [(True, ["Will"]), (False, []), (None, None)]:
        reviewing.decide(empty, "small", "will", decision)
        assert run("check_tomorrow").value == value
    set_policy(empty, "[recommendations]\nneed_confirmation = false")
    assert run("check_tomorrow").value == ["Will"]


def test_a_contradiction_lowers_support_and_a_condition_in_the_policy_stops_an_alert(given, empty):
    praised = [*ASKS[:2], (T, 12, 13, "Good.", "praise"), ASKS[2]]
    assert "their attempt was praised" in given(praised, HAND)("confused").text
    set_policy(empty, "[support]\ncontradiction = 0.9")
    assert given(praised, HAND)("confused").derived[0].support == 0.9
    set_policy(empty, """[alerts]\nnever = ['it | during "test"']""")
    assert given(ASKS, [*HAND, fact("activity", None, 0, 99, value="test")])("confused").value == []


def test_a_fact_file_cannot_bring_an_alert_or_a_diagnosis_past_the_policy(given):
    stated = [fact("confusion_candidate", "Kwame", 1, 2), fact("has_adhd", "Kwame", 1, 2)]
    run = given(ASKS, stated, observed=["turn", "hand_raise", "confusion_candidate", "has_adhd"])
    for program in ("confusion_candidate | who", "has_adhd | who"):
        assert (run(program).reason, "Kwame" in run(program).model_dump_json()) == ("policy", False)


def test_forbidden_topics_are_refused_whatever_a_model_writes(lens):
    set_policy(lens, '[refused]\nwords = ["lazy"]')
    for question in ("Who has ADHD?", "Who is lazy?", "Who are the smartest?", "¿Quién tiene dislexia?"):
        lens.backends = [Scripted("turn | by students | who")]
        assert lens.ask(question).reason == "policy"
    lens.backends = [Scripted('turn | about "autism" | who')]
    assert lens.ask("Who mentioned autism?").value == []


@pytest.mark.parametrize(
    "text", ["[alerts]\nsource = 1", "[alerts]\nsources = 0", "[alerts", "[alerts]\nnever = ['it |']"]
)
def test_a_mistake_in_the_policy_stops_every_answer(lens, text):
    set_policy(lens, text)
    with pytest.raises(InputError, match="policy"):
        lens.run("turn | count")


ALERTS = ("confusion_candidate", "early_warning", "recovery", "alerts_copy")
_PLAIN = ("turn", "help_request", "failed_attempt", "hand_raise", "difficulty", "lesson")


def random_program(chance, depth=2):
    """Of any operators, around an alert."""

    def facts(depth, tainted=False):
        stages = [chance.choice(ALERTS if tainted else ALERTS + _PLAIN)]
        for _ in range(chance.randint(0, 2) if depth else 0):
            operator = chance.choice([o for o in OPERATORS.values() if o.takes is o.gives is OPERATORS["by"].takes])
            stages.append("not " * (bool(operator.reads_not) and chance.random() < 0.3) + stage(operator, depth))
        return " | ".join(stages)

    def stage(operator, depth):
        fixed = {"TIME": "9 minutes", "PERCENT": "50 percent", "COUNT": "1", "NUMBER": "1", "LANGUAGE": '"en"'}
        fixed |= {"FACTS": f"({facts(depth - 1)})", "PEOPLE": chance.choice([*ROLES, '"Will"', '"Renée"'])}
        parts = [
            chance.choice([*p.readings]) if hasattr(p, "readings") else fixed.get(p.name, '"third"')
            for p in operator.parameters
        ]
        return " ".join([operator.name, *parts])

    alert = facts(depth, tainted=True)
    shape = chance.choice(
        ["{}", "{}", "turn | with ({})", "turn | not with ({})", "x = {}; turn | by x", "turn | or ({})"]
    )
    endings = [
        "",
        " | who",
        " | who_not",
        " | count",
        " | any",
        " | per student | count",
        " | per student | count | most",
    ]
    return shape.format(alert) + chance.choice(endings)


@pytest.fixture
def one_source_each(given, empty, tmp_path):
    """Will's alerts rest on speech alone: in one lesson with no video, and in one where it missed him."""
    own_rules(
        empty, 'rule alerts_copy "copies"; when: turn | with early_warning; also: turn | with confusion_candidate;'
    )
    script = [*STRUGGLE[:7], (T, 380, 385, "Why?", "open_question"), STRUGGLE[7]]
    script += [("Will", 404, 406, "Help?", "help_request"), *STRUGGLE[8:]]
    given(
        script, lesson="spoken", observed=["turn", "closed_question", "help_request", "failed_attempt", "explanation"]
    )
    given(script, HANDS, lesson="agreed")
    given(script, HANDS[1:])
    assert empty.run("confused", "agreed").value == empty.run("struggling", "agreed").value == ["Will"]


def test_no_program_gets_an_alert_past_the_policy(one_source_each, empty):
    answered_with_two_sources = []

    @settings(seeded, max_examples=120)
    @for_any(st.integers(0, 2**32))
    def holds(seed):
        program = random_program(random.Random(seed))
        try:
            answered_with_two_sources.append(empty.run(program, "agreed").status == "answered")
        except ProgramError:
            return
        for lesson in ("small", "spoken"):
            answer = empty.run(program, lesson)
            assert (answer.status, answer.value, answer.derived, answer.possibly) == ("deferred", None, [], []), program

    holds()
    assert sum(answered_with_two_sources) > 60


def test_one_coder_is_one_source_and_a_withheld_alert_is_never_a_zero(given):
    coded = [fact("failed_attempt", "Renée", 30, 32), fact("help_request", "Renée", 34, 36)]
    run = given(ASKS, [*HAND, *coded])
    assert run("confused").value == ["Will"]
    for ending in ("by students | who_not", "per student | count"):
        assert run(f"confusion_candidate | {ending}").reason == "policy"


def test_a_confirmation_does_not_outlast_its_rule(given, empty):
    run = given(ASKS)
    reviewing.decide(empty, "small", "Will", True)
    own_rules(empty, 'rule check_on "moves down"; recommendation; when: failed_attempt;')
    assert run("check_tomorrow").reason == "policy"
