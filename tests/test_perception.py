"""From transcript to facts, with the real detector."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from builders import SMALL_LESSON, write_facts
from test_readers import written

from lessonlens import InputError
from lessonlens.linking.topics import TopicIndex
from lessonlens.perception.acts import HEADS, columns
from lessonlens.perception.detector import ADAPTER, BASE, WEIGHTS, Network
from lessonlens.perception.languages import sentence_languages
from lessonlens.perception.training.corpus import coded_files
from lessonlens.perception.training.network import ActNetwork, Example
from lessonlens.perception.training.sources import WRITTEN_LESSONS, coded_lesson
from lessonlens.perception.windows import WINDOW_TOKENS, encode, windows
from lessonlens.runtime.adapters import with_adapter
from lessonlens.runtime.hub import model_folder
from lessonlens.runtime.probabilities import softmax

TALK = [
    ("Ms. Varga", "Morning, everyone. Start on the warm-up, please. What is seven times eight, Oli?"),
    ("Oli", "Fifty-four."),
    ("Ms. Varga", "Not quite, check that again."),
    ("Will", "I'm stuck, can you help me?"),
    (
        "Ms. Varga",
        "Count on from forty-nine. Okay, eyes on the board, let's do one with fractions. What is half of a half?",
    ),
    ("Sanaa", "A quarter, because you cut each half in two and get four pieces."),
    ("Ms. Varga", "That is a lovely explanation. Now work on the next three with your partner."),
    ("Rocío", "Maestra, no entiendo."),
    ("Ms. Varga", "Try drawing it first."),
    ("Oli", "I can help her, I've finished."),
    ("Ms. Varga", "Great work today, everyone. Will you all pack up now, please."),
]
ANONYMOUS = {
    "Ms. Varga": "Speaker 3",
    "Oli": "Speaker 1",
    "Will": "Speaker 2",
    "Sanaa": "Speaker 4",
    "Rocío": "Speaker 5",
}


def transcript(tmp_path, labels=None, name="talk.txt"):
    lines = (f"[{n}:00] {(labels or {}).get(who, who)}: {text}" for n, (who, text) in enumerate(TALK))
    return written(tmp_path, name, "\n".join(lines))


def counted(lens, predicate, lesson="talk"):
    return [fact for fact in lens.facts(lesson).facts if fact.predicate == predicate and fact.confidence >= 0.5]


def roles(lens, lesson="talk"):
    return {person.name: person.role for person in lens.facts(lesson).header.people}


@pytest.fixture
def talk(empty, tmp_path):
    empty.import_files(transcript(tmp_path))
    return empty


def test_acts_activities_and_languages(talk):
    assert talk.ask("Who requested help after the fraction example?").value == ["Rocío"]
    assert talk.ask("Who was called on?").value == ["Oli"]
    assert talk.run('help_request | after "decimal example" | who').reason == "unknown_name"
    assert [fact.args for fact in counted(talk, "help_request")] == [["Will"], ["Rocío"]]
    assert [fact.args[1] for fact in counted(talk, "praise")] == ["Sanaa", "(the class)"]
    assert [fact.turn for fact in counted(talk, "failed_attempt")] == [2]
    assert [(fact.value, fact.start) for fact in counted(talk, "activity")] == [
        ("warm-up", 0),
        ("worked example", 240),
        ("pair work", 360),
        ("wrap-up", 600),
    ]
    assert [fact.turn for fact in counted(talk, "turn") if fact.language != "en"] == [8]


def test_a_question_that_needs_ends_is_deferred_with_the_nearest_that_does_not(talk):
    assert talk.facts("talk").header.carries.model_dump() == {
        "names": True, "starts": True, "ends": False, "words": True, "typed": False,
    }  # fmt: skip
    answer = talk.run("turn | of_which | by teacher | share time")
    assert (answer.reason, answer.readings[0].program) == ("not_observed", "turn | of_which | by teacher | share words")
    assert 0.5 < talk.run(answer.readings[0].program).value < 0.8


def test_the_teacher_is_told_by_how_they_talk_and_speakers_can_be_named_and_merged(empty, tmp_path):
    path = transcript(tmp_path, ANONYMOUS)
    assert (
        "Speaker 3 is taken for the teacher" in empty.import_files(path, teacher="Dana", class_name="4B")[0].messages[0]
    )
    empty.correct_speakers(
        "talk", {"speaker 1": "Oli", "Speaker 2": "Will", "Speaker 4": "Sanaa", "Speaker 5": "Rocío"}
    )
    empty.correct_speakers("talk", {"Will": "oli"})
    named = {"Dana": "teacher", "Oli": "student", "Sanaa": "student", "Rocío": "student"}
    assert roles(empty) == named
    assert counted(empty, "called_on")[0].args == ["Dana", "Oli"]
    assert empty.lessons()[0].class_name == "4B"
    empty.import_files(path, replace=True)
    assert roles(empty) == named
    with pytest.raises(InputError, match="does not pick out one speaker"):
        empty.correct_speakers("talk", {"Nobody": "Al"})


def test_merging_joins_neighbouring_turns(talk):
    talk.correct_speakers("talk", {"Will": "Ms. Varga"})
    assert len(counted(talk, "turn")) == len(TALK) - 2
    assert "Will" not in roles(talk)


def test_students_talking_alone_have_no_teacher_until_one_is_named(empty, tmp_path):
    chat = (
        "Al: I got twelve.\nBo: No, it's ten, because you take two away.\nAl: Oh, I get it.\nBo: Can I have my pen?\n"
    )
    assert "teacher can't be told" in empty.import_files(written(tmp_path, "talk.txt", chat))[0].messages[0]
    empty.correct_speakers("talk", roles={"Bo": "teacher"})
    assert roles(empty) == {"Al": "student", "Bo": "teacher"}


def test_a_fact_files_people_can_be_renamed_and_merged(empty, tmp_path):
    empty.import_files(write_facts(tmp_path, SMALL_LESSON))
    empty.correct_speakers("small", {"Will": "Odile", "Kwame": "Kofi"})
    assert empty.run("turn | per student | count").value == {"Kofi": 0, "Odile": 4, "Renée": 2}


def test_turns_without_words_give_talk_time_and_nothing_else(empty, tmp_path):
    lines = (f"SPEAKER a 1 {10 * n} {2 if n % 2 else 8} <NA> <NA> {who} <NA> <NA>" for n, who in enumerate("abacada"))
    empty.import_files(written(tmp_path, "talk.rttm", "\n".join(lines)))
    assert empty.run("turn | by teacher | total time").value == 32
    for program in ('turn | about "fractions" | who', 'turn | after "fractions" | who', "question | count"):
        assert empty.run(program).reason == "not_observed"


@pytest.mark.parametrize(
    ("plan", "placed"),
    [
        ("0-3 Do now\n3-9 Gallery walk", [("Do now", 0), ("Gallery walk", 180)]),
        (
            "Do now\nHalves example\nPartner practice",
            [("Do now", 0), ("Halves example", 240), ("Partner practice", 360)],
        ),
        ("Do now (2 min)\nGallery walk (8 min)", [("Do now", 0), ("Gallery walk", 120)]),
    ],
)
def test_a_plan_names_the_activities(empty, tmp_path, plan, placed):
    empty.import_files(transcript(tmp_path), plan=written(tmp_path, "plan.txt", plan))
    assert [(fact.value, fact.start) for fact in counted(empty, "activity")] == placed


def test_a_sheets_labels_are_human_facts_only_on_request(empty, tmp_path):
    sheet = "Speaker,Text,Teacher Tag,Codes\nT,Open your books.,9 - press for reasoning,\nAl,Okay.,,help request\n"
    path = written(tmp_path, "talk.csv", sheet)
    empty.import_files(path)
    assert counted(empty, "help_request") == counted(empty, "press_for_reasoning") == []
    empty.import_files(path, labels=True, replace=True)
    facts = counted(empty, "press_for_reasoning") + counted(empty, "help_request")
    assert [(f.confidence, f.provenance.modality, f.provenance.row) for f in facts] == [
        (1, "human", 2),
        (1, "human", 3),
    ]
    with pytest.raises(InputError, match="row 3: 'halp' is not a code"):
        empty.import_files(written(tmp_path, "b.csv", sheet.replace("help request", "halp")), labels=True)


def test_languages_of_short_and_mixed_sentences():
    said = {
        "Okay, what do we do first?": "en", "No.": "en", "no se como hacerlo": "es", "Sí.": "es", "Pablo?": "en",
        "Je ne comprends pas la question.": "fr", "我不明白这道题。": "zh", "It's the same as before.": "en",
        "We add them.": "en",
    }  # fmt: skip
    assert [tag for tag, _ in sentence_languages(list(said), ["Pablo"])] == list(said.values())


def test_topics_match_by_translation_and_paraphrase_but_not_their_neighbours():
    found = {"translation": [], "paraphrase": [], "sibling": [], "foreign-sibling": []}
    for line in (Path(__file__).parent / "language/topics.tsv").read_text(encoding="utf-8").splitlines():
        kind, topic, language, sentence = line.split("\t")
        index = TopicIndex(pl.DataFrame({"row": [0], "part": 0, "text": [sentence], "language": [language]}))
        found[kind].append(index.mentions(topic).rows.height)
    assert sum(found["translation"]) >= 95 and sum(found["paraphrase"]) >= 12
    assert sum(found["sibling"] + found["foreign-sibling"]) <= 3


@pytest.mark.parametrize("seed", range(5))
def test_each_sentence_is_judged_whole_in_exactly_one_window(seed):
    bounds = np.cumsum([0, *np.random.default_rng(seed).integers(1, 98, 200)])
    cut = list(windows(bounds))
    assert [row for window in cut for row in range(200)[window.sentences]] == list(range(200))
    for window in cut:
        assert (
            window.tokens.start <= bounds[window.sentences.start] < bounds[window.sentences.stop] <= window.tokens.stop
        )
        assert window.tokens.stop - window.tokens.start <= WINDOW_TOKENS


def test_the_quantized_detector_agrees_with_the_network_that_is_trained():
    sentences = coded_lesson(coded_files(WRITTEN_LESSONS)[0]).utterances[:40]
    trained, quantized = ActNetwork(model_folder(BASE), rank=1).eval(), Network(WEIGHTS)
    base = {name.replace(".base_layer", ""): weight.numpy() for name, weight in trained.state_dict().items()}
    tuned = with_adapter(base, WEIGHTS / ADAPTER)
    trained.load_state_dict(
        {name: torch.from_numpy(tuned[name.replace(".base_layer", "")]) for name in trained.state_dict()}
    )
    lesson = encode(sentences, quantized.tokenizer)
    with torch.inference_mode():
        expected = trained([Example(lesson, None, window) for window in windows(lesson.bounds)]).numpy()
    outputs = quantized.outputs(sentences)
    for span in map(columns, list(HEADS)[:-1]):
        assert np.abs(softmax(outputs[:, span]) - softmax(expected[:, span])).mean() < 0.03
