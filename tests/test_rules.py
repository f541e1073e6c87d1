"""The rule library, on lessons whose facts are certain."""

import pytest
from builders import fact

from lessonlens import InputError

T = "Ms. Tanaka"


def seen(predicate, who, start, end, **fields):
    return fact(predicate, who, start, end, provenance={"detector": "camera", "modality": "video"}, **fields)


def own_rules(lens, text, name="ours.rules"):
    lens.archive.rules_folder.mkdir(exist_ok=True)
    (lens.archive.rules_folder / name).write_text(text, encoding="utf-8")


def test_a_confusion_candidate_keeps_its_chain_and_equation_7s_support(cases):
    answer = cases.ask("Who was confused?", "triangle-proof")
    (candidate,) = answer.derived
    kinds = {fact.id: fact.predicate for fact in cases.facts("triangle-proof").facts}
    assert answer.value == ["Theo"]
    assert [kinds[id] for id in candidate.facts] == ["open_question", "failed_attempt", "help_request", "gaze_target"]
    assert [fact.fact for fact in answer.evidence] == candidate.facts
    assert candidate.support == pytest.approx(0.76 * 0.88 * 0.81**0.25, abs=0.03)


@pytest.mark.parametrize(
    ("case", "reason", "words"),
    [
        ("no-video", "policy", "only speech"),
        ("noisy", "low_support", "hard to hear"),
        ("spanish", "low_support", "transl"),
    ],
)
def test_confusion_is_deferred_with_the_observed_moments(cases, case, reason, words):
    answer = cases.ask("Who was confused?", f"triangle-proof-{case}")
    assert (answer.reason, answer.value, answer.derived) == (reason, None, [])
    assert words in answer.text
    assert [fact.speaker for fact in answer.evidence] == ["Theo", "Theo", "Wen"]


def test_no_chance_to_speak_is_not_silence(cases):
    assert cases.ask("Who didn't speak?", "tides").value == ["Theo", "Wen", "Ximena"]
    assert cases.ask("Who had no chance to speak?", "tides").value == ["Wen", "Ximena"]
    assert cases.run("chance_unused", "tides").value == ["Theo"]
    assert cases.ask("Who had no chance to speak?", "tides-untimed").reason == "not_observed"


def test_an_english_question_finds_a_spanish_request_unless_it_was_poorly_heard(cases):
    question = "Who requested help after the fraction example?"
    assert cases.ask(question, "sixths").value == ["Theo", "Ximena"]
    assert cases.ask(question, "sixths-noisy").reason == "low_support"


STRUGGLE = [
    (T, 0, 5, "What is a third of nine?", "closed_question"),
    ("Will", 10, 12, "Six.", "failed_attempt"),
    ("Renée", 20, 22, "Four.", "failed_attempt"),
    ("Will", 200, 202, "Two.", "failed_attempt"),
    ("Renée", 210, 212, "Five.", "failed_attempt"),
    ("Odile", 215, 217, "Help me.", "help_request"),
    ("Renée", 300, 305, "Three, as three threes are nine.", "explanation"),
    ("Will", 400, 402, "One.", "failed_attempt"),
    ("Renée", 410, 412, "Then eight.", "failed_attempt"),
    ("Will", 600, 605, "Oh, you share it out.", "explanation"),
]
HANDS = [seen("hand_raise", who, 390, 395) for who in ("Will", "Renée")]


def test_a_warning_needs_persistence_is_reset_by_recovery_and_never_looks_ahead(given):
    run = given(STRUGGLE, HANDS)
    assert (run("struggling").value, run("recovered").value) == (["Will"], ["Will"])
    assert run("recovered").derived[0].rules == ["difficulty", "early_warning", "success", "recovery"]
    assert [(moment["start"], moment["speaker"]) for moment in run("class_struggled").value] == [(215, "Odile")]
    for turns in range(1, len(STRUGGLE)):
        now = STRUGGLE[turns - 1][2]
        run = given(STRUGGLE[:turns], [hand for hand in HANDS if hand["start"] <= now])
        assert [warning.start for warning in run("early_warning").derived] == [400] * (now >= 400)


def test_collaboration_by_group(given):
    talk = ["Odile", "Will", "Odile", "Will", "Odile", T, "Renée", "Kwame", T, "Renée", T, "Renée"]
    acts = {1: ["help_request"], 3: ["explanation"]}
    script = [(who, 10 * n, 10 * n + 5, "Words.", *acts.get(n, [])) for n, who in enumerate(talk)]
    looks = [
        seen("gaze_target", who, at, at + 5, value="worksheet") for who, at in [("Odile", 0), ("Will", 2), ("Kwame", 3)]
    ]
    facing = [seen("mutual_orientation", None, 50, 55, args=pair) for pair in (["Will", "Odile"], ["Will", "Kwame"])]
    run = given(script, looks + facing)
    assert run("group_balance").value == {"Group 1": 0.8, "Group 2": 0.5}
    assert run("most_balanced").value == ["Group 1"]
    assert run("reciprocity").value == {"Group 1": 1, "Group 2": 0}
    assert run("attention_shared").value == {"Group 1": 2, "Group 2": 0}
    assert run("role_shifts").value == ["Will"]
    assert run("who_to_whom").value == {"Kwame → Renée": 1, "Odile → Will": 2, "Will → Odile": 2}
    assert run("collaboration").value["Role shifts"] == {"Group 1": 1, "Group 2": 0}


def test_what_coaches_look_for(given):
    script = [
        (T, 0, 5, "What is half of ten?", "closed_question"),
        ("Odile", 6, 7, "Five.", "claim"),
        (T, 8, 9, "Right."),
        (T, 20, 25, "Why?", "open_question"),
        ("Will", 28, 30, "Two fives are ten.", "explanation"),
        (T, 33, 40, "So Will doubled it; how would that work for twelve?", "uptake", "open_question"),
        ("Renée", 100, 102, "Help, please.", "help_request"),
        ("Will", 103, 104, "I need a pen."),
        ("Odile", 200, 202, "I'm stuck.", "help_request"),
        (T, 203, 205, "Let me see your working."),
    ]
    run = given(script, [seen("hand_raise", "Kwame", 25, 29), seen("hand_raise", "Will", 25, 29)])
    assert run("wait_after_answers").value == 2
    assert run("uptake_share").value == 0.2
    assert [moment["turn"] for moment in run("ire_chain").value] == [1]
    assert {fact.turn for fact in run("ire").evidence} == {1, 2, 3}
    assert [moment["speaker"] for moment in run("unanswered").value] == ["Renée"]
    assert run("not_called_on").value == ["Kwame"]


def test_wrong_answers_are_grouped_by_idea_across_languages(given):
    script = [
        (T, 0, 1, "What is the denominator here?", "closed_question"),
        ("Will", 2, 3, "Three.", "failed_attempt"),
        (T, 4, 5, "How far is it round the edge?", "closed_question"),
        ("Odile", 6, 7, "Twelve.", "failed_attempt"),
        ("Kwame", 8, 9, "Ten.", "failed_attempt"),
        (T, 10, 11, "And the next?", "closed_question"),
        ("Renée", 12, 13, "Sumas los denominadores.", "failed_attempt"),
    ]
    assert [(idea.about, [quote.speaker for quote in idea.quotes]) for idea in given(script)("got_wrong").ideas] == [
        ("“denominator”", ["Will", "Renée"]),
        ("“How far is it round the edge?”", ["Odile", "Kwame"]),
    ]


def test_every_line_of_the_summary_is_a_program_with_evidence(lens):
    answer = lens.ask("Summarise this lesson", "small")
    assert lens.run(answer.program, "small").value == answer.value
    assert answer.value["Asked for help"] == ["Renée", "Will"]
    assert answer.value["To try next time"].startswith("After a question, count to three")
    for line in answer.lines:
        assert line.answer.evidence
        assert lens.run(line.answer.program, "small").value == line.answer.value


def test_a_school_adds_a_rule_and_replaces_one_and_both_hold_at_once(lens):
    assert lens.run("difficulty | count").value == 3
    own_rules(
        lens,
        """rule difficulty "signs of difficulty"; when: failed_attempt;
        rule quick_fix "quick fixes"; when: explanation | preceded_by difficulty;
        question fixers "Who put a classmate right?": quick_fix | who;""",
    )
    assert lens.run("difficulty | count").value == 1
    assert lens.ask("How many quick fixes were there?").value == 1
    assert lens.ask("which students put a classmate right").value == ["Odile"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rule a "a";\nwhen: help_requst;', "ours.rules, line 2: .*did you mean help_request"),
        ('rule a "a"; when: turn | count;', "must give facts"),
        ('rule a "a"; when: b; rule b "b"; when: a;', "can't rest on itself"),
        ('rule a "a";\n\nwen: turn;', "line 3: .*did you mean when"),
        ('rule a "a"; when: turn', "ends too soon"),
        ('rule a "a"; when: turn; unless: turn;', "starts from `it`"),
        ('rule turn "a"; when: claim;', "is taken"),
        ('rule a "a";', "needs a `when`"),
        ("when: turn;", "goes under a `rule`"),
        ("rule a; when: turn;", 'write it as `rule NAME "words";`'),
        ('rule a "a"; alert: early_warning; when: turn;', "plain observation"),
    ],
)
def test_a_mistake_in_a_rule_file_is_named_with_its_line(lens, text, message):
    own_rules(lens, text)
    with pytest.raises(InputError, match=message):
        lens.run("turn | count")


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("Was anybody denied the opportunity to talk?", "speaking_opportunity"),
        ("Which children never spoke?", "turn"),
        ("¿Qué estudiantes pidieron ayuda?", "help_request"),
        ("Did Wen have a chance to speak?", "speaking_opportunity"),
        ("can I get a recap of this class", "summary"),
        ("Who talked?", "turn"),
    ],
)
def test_a_construct_is_asked_for_in_other_words_and_takes_no_other_question(cases, question, source):
    assert cases.ask(question, "tides").program.split(" | ")[0] == source


def test_a_saved_question_is_narrowed_to_an_activity_or_offered_for_a_student(lens):
    answer = lens.ask("Who raised a hand and was not called on during the warm-up?")
    assert (answer.program, answer.value) == ('hand_not_called | during "warm-up" | by students | who', ["Kwame"])
    assert "Nothing was looking for invitations to speak" in answer.text
    assert lens.ask("Did I miss Kwame's raised hand?").readings[0].program.startswith('hand_not_called | by "Kwame"')
