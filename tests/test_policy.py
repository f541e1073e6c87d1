import pytest
from builders import EXTRA, PEOPLE, SCRIPT, fact, lesson, write_facts

UNTIMED = [(who, None, None, *rest) for who, _, _, *rest in SCRIPT]


@pytest.fixture
def load(empty, tmp_path):
    def load(*lessons):
        empty.import_files(*(write_facts(tmp_path, lines) for lines in lessons))
        return empty

    return load


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ('turn | by "Bill" | count', "unknown_name"),
        ('turn | by "Group 9" | count', "unknown_name"),
        ('turn | after "volcanoes" | count', "unknown_name"),
        ('turn | during "quiz" | count', "unknown_name"),
        ('turn | by "Mr. Will" | count', "unknown_name"),
        ('turn | by students | after (hand_raise | by "Will") | who_not', "unknown_name"),
        ("turn | by students | after 90 minutes | who_not", "unknown_name"),
        ('help_request | about "group work" | any', "unknown_name"),
        ("revoicing | count", "not_observed"),
        ("defer policy", "policy"),
        ("defer unsupported", "unsupported"),
    ],
)
def test_deferrals_say_why(lens, program, reason):
    answer = lens.run(program, "small")
    assert (answer.status, answer.reason, answer.value) == ("deferred", reason, None)


def test_without_times_order_still_works_and_time_is_deferred(load):
    lens = load(lesson(UNTIMED, duration=None))
    assert lens.run('help_request | after "sundial" | who').value == ["Renée"]
    for program in ("turn | total time", "wait | count", "turn | before 2 minutes", "claim | when"):
        assert lens.run(program).reason == "not_observed"


def test_a_lesson_that_cannot_tell_is_left_out_and_not_counted_as_zero(load):
    lens = load(lesson(SCRIPT, EXTRA), lesson(SCRIPT, lesson="blind", observed=["turn"]))
    answer = lens.run("hand_raise | per lesson | count")
    assert (answer.value, list(answer.left_out)) == ({"small": 2}, ["blind"])
    assert "blind" in answer.text


def test_unnamed_talk_is_reported_and_nobody_is_called_silent(load):
    lens = load(lesson([*SCRIPT, (None, 190, 191, "Yes."), (None, 192, 193, "No.")], EXTRA))
    ranking = lens.run("turn | per student | count | most")
    assert ranking.value == ["Odile"]
    assert "among named speakers: 2 of the turns" in ranking.text
    assert lens.run("turn | by students | count").value == 8
    for program in (
        "turn | by students | who_not",
        "turn | per student | count | least",
        "hand_raise | who | but_not turn",
        'turn | by "Kwame" | any',
        'turn | by "Group 2" | who_not',
    ):
        assert lens.run(program).reason == "not_observed"
    assert lens.run('turn | by students | during "warm-up" | who_not').value == ["Kwame", "Renée"]


def test_without_a_roster_silence_is_unknown(load):
    lens = load(lesson(SCRIPT, people=PEOPLE[:4], everyone_listed=False))
    for program in ("turn | by students | who_not", "turn | by students | who | share_of_class"):
        assert lens.run(program).reason == "not_observed"
    assert "no roster" in lens.run("claim | by students | who_not").text


def test_a_doubtful_name_is_listed_apart_and_a_doubtful_count_has_a_range(load):
    script = [*SCRIPT, ("Kwame", 190, 191, "Hm, this bit.", ("help_request", 0.3))]
    script += [("Odile", 192 + n / 10, 193, "Is it?", ("open_question", 0.92)) for n in range(10)]
    lens = load(lesson(script))
    names = lens.run("help_request | who")
    assert (names.value, names.possibly) == (["Renée", "Will"], ["Kwame"])
    assert names.support == pytest.approx(0.7, abs=0.03)
    assert "possibly Kwame" in names.text
    count = lens.run("open_question | count")
    assert count.range[0] < count.value == 11


def test_an_answer_that_doubt_would_overturn_is_deferred(load):
    script = [(person["name"], n, n + 1, "Hm.", ("help_request", 0.55)) for n, person in enumerate(PEOPLE)]
    answer = load(lesson(script)).run("help_request | by students | who")
    assert (answer.reason, answer.value) == ("low_support", None)


def test_a_detectors_known_misses_weaken_an_empty_answer(load):
    script = [line[:4] for line in SCRIPT]
    lens = load(lesson(script, misses={"help_request": 0.05}), lesson(script, lesson="coded"))
    assert lens.run("help_request | any", "small").support == pytest.approx(0.95**6, abs=0.08)
    assert lens.run("help_request | any", "coded").support == 1


def test_two_students_called_sam_give_two_readings_unless_they_agree(load):
    sams = [PEOPLE[0], *({"name": "Sam", "id": key, "role": "student"} for key in ("s1", "s2"))]
    lens = load(lesson([("s1", 0, 1, "One."), ("s2", 2, 3, "Two."), ("s1", 4, 5, "Three.")], people=sams))
    answer = lens.run('turn | by "Sam" | count')
    assert answer.reason == "ambiguous"
    assert sorted(lens.run(reading.program).value for reading in answer.readings) == [1, 2]
    assert lens.run('turn | by "Sam" | any').value is True


def test_namesakes_in_different_classes_are_different_people(load):
    lens = load(lesson(SCRIPT, **{"class": "4A"}), lesson(SCRIPT, lesson="other", **{"class": "4B"}))
    assert lens.run("claim | per student | count | having at_least 1").value == ["Odile (4A)", "Odile (4B)"]


def test_a_schools_own_predicate_can_be_used(load):
    lens = load(lesson(SCRIPT, [fact("uses_ruler", "Will", 5, 6)], observed=["turn", "uses_ruler"]))
    assert lens.run("uses_ruler | who").value == ["Will"]


def test_a_fact_files_loose_spelling_of_an_actor_is_not_lost(load):
    people = [PEOPLE[0], {"name": "Kwame"}, {"name": "Will"}]
    lens = load(
        lesson([], [fact("hand_raise", "kwame", 1, 2), fact("claim", "seat 4", 3, 4, family="EVENT")], people=people)
    )
    assert lens.run("hand_raise | by students | who").value == ["Kwame"]
    assert lens.run("claim | by students | who_not").reason == "not_observed"


@pytest.mark.parametrize(("next_start", "low", "high"), [(1.0, 0.9, 1.0), (0.7, 0.6, 0.8)])
def test_doubt_in_where_a_detected_activity_ends_lowers_support(empty, tmp_path, next_start, low, high):
    activities = [
        fact("activity", None, 0, 60, value="warm-up", kind_confidence=1.0),
        fact("activity", None, 60, 200, value="group work", kind_confidence=1.0, confidence=next_start),
    ]
    empty.import_files(write_facts(tmp_path, lesson(SCRIPT, activities)))
    answer = empty.run('help_request | during "warm-up" | who')
    assert answer.value == ["Will"] and low <= answer.support <= high
    assert answer.possibly == ["Renée"] * (next_start < 1)
