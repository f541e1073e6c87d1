"""The pages, in Chromium."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from builders import TOKEN, lesson, write_facts
from playwright.sync_api import expect, sync_playwright
from test_perception import ANONYMOUS, transcript

from lessonlens import LessonLens, ModelSettings
from lessonlens.affect.personalizing import example_unit
from lessonlens.schema.teaching import Step

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("LESSONLENS_REQUIRE_BROWSER"), reason="no browser: apt-get install chromium"
)
expect.set_options(timeout=60_000)
PAGES = ["/", "/lesson?id=small", "/people?id=small", "/report?id=small", "/ask", "/pinned", "/docs", "/lesson?id=no"]
PAGES.append("/teaching")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM or "chromium")


@pytest.fixture
def visit(browser, serve):
    """Opens the link that `serve` prints. No script may fail, and nothing may be fetched from elsewhere."""
    opened, faults = [], []

    def start(lens):
        address = serve(lens)
        page = browser.new_page(base_url=address)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
        page.goto(f"/?token={TOKEN}")
        opened.append(page)
        return page

    yield start
    for page in opened:
        page.close()
    assert faults == []


def serious(page):
    violations = Axe().run(page).response["violations"]
    return [(page.url, v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


def ask(page, question):
    page.wait_for_load_state()
    before = page.locator(".said").count()
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")
    expect(page.locator(".said")).to_have_count(before + 1)
    return page.locator(".said").nth(before)


def test_from_upload_to_delete(visit, empty, tmp_path):
    page = visit(empty)
    page.get_by_label("Choose files").set_input_files(transcript(tmp_path, ANONYMOUS))
    page.get_by_role("link", name="Check the people").click()
    names = {label: name for name, label in ANONYMOUS.items()}
    page.locator(".person input").first.focus()
    for row in page.locator(".person").all():
        page.keyboard.type(names[row.get_attribute("data-name")])
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("People saved")
    page.get_by_label("Names, one on each line").fill("Oli\nWill\nSanaa\nRocío\nYara\nZed")
    page.get_by_role("button", name="Add class list").click()
    page.get_by_label("Presence of Zed").select_option("Absent")
    page.get_by_role("button", name="Save people").click()
    expect(page.get_by_role("status")).to_have_text("People saved")
    page.get_by_label("Title").fill("Halves")
    page.get_by_role("button", name="Save details").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Halves")

    page.get_by_role("link", name="Lesson", exact=True).click()
    expect(page.locator(".figure", has_text="Not heard").locator(".value")).to_have_text("Yara")
    answer = ask(page, "Who asked for help?")
    expect(answer.locator(".headline")).to_have_text("Rocío and Will.")
    answer.get_by_role("link", name="no entiendo").click()
    expect(page.locator(".turn:target")).to_contain_text("no entiendo")
    expect(page.locator(".turn:target")).to_be_in_viewport()

    answer.get_by_role("button", name="Mark wrong").first.click()
    expect(answer.locator(".headline")).to_have_text("Rocío.")
    page.get_by_label("Edit turn 2", exact=True).click()
    page.get_by_role("checkbox", name="Asks for help").check()
    page.get_by_role("combobox", name="Speaker").select_option("Yara")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(answer.locator(".headline")).to_have_text("Rocío and Yara.")

    page.goto("/?q=rocio")
    page.get_by_label("Delete Halves").click()
    expect(page.get_by_text("No lessons yet")).to_be_visible()
    assert empty.lessons() == []


def test_programs_readings_pins_and_exports(visit, lens):
    page = visit(lens)
    page.get_by_role("link", name="small", exact=True).click()
    answer = ask(page, "How many turns did each student take?")
    expect(answer.locator(".bars tr").first).to_contain_text("Odile")
    answer.get_by_text("Program", exact=True).click()
    answer.get_by_label("Program").fill("turn | cuont")
    answer.get_by_role("button", name="Run again").click()
    expect(page.get_by_role("status")).to_contain_text("did you mean count?")
    answer.get_by_label("Program").fill("turn | count")
    answer.get_by_role("button", name="Run again").click()
    edited = page.locator(".said").nth(1)
    expect(edited.locator(".headline")).to_have_text("10.")
    with page.expect_download() as download:
        edited.get_by_role("link", name="CSV").click()
    assert "No entiendo." in download.value.path().read_text(encoding="utf-8-sig")
    edited.get_by_role("button", name="Pin").click()
    expect(page.locator(".figure", has_text="(edited)").locator(".value")).to_have_text("10")
    page.get_by_role("link", name="Pinned").click()
    expect(page.get_by_role("row", name="small")).to_contain_text("10")


def test_a_transcript_full_of_markup_stays_text(visit, empty, tmp_path):
    markup = "\"'><img src=x onerror=alert(1)><script>alert(1)</script></textarea>{{ 7*7 }}"
    people = [{"name": "T", "role": "teacher"}, {"name": markup, "role": "student"}]
    script = [("T", 0, 1, markup), (markup, 2, 3, markup, "help_request")]
    header = lesson(script, people=people, title=markup, **{"class": markup})
    empty.import_files(write_facts(tmp_path, header))
    page = visit(empty)
    page.goto("/lesson?id=small")
    answer = ask(page, "Who asked for help?")
    expect(answer.locator(".headline")).to_have_text(f"{markup}.")
    answer.get_by_role("button", name="Pin").click()
    expect(ask(page, markup).locator(".question")).to_have_text(markup)
    page.get_by_label("Edit turn 2").click()
    expect(page.locator("#editor blockquote")).to_have_text(markup)
    for path in PAGES[:6]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("main img, main script")).to_have_count(0)


def test_a_model_that_is_down_is_said_to_be_and_the_rest_still_works(visit, lens, mock_server):
    remote = LessonLens(lens.archive.folder, ModelSettings("m", f"{mock_server.url}/v1", "other", retries=0))
    remote.sandbox = lens.sandbox
    page = visit(remote)
    page.goto("/lesson?id=small")
    expect(page.locator("#chat")).to_contain_text("go to the model m at 127.0.0.1")
    expect(ask(page, "Who asked for help?")).to_contain_text("Check that the model is running")
    page.get_by_role("button", name="Who explained their reasoning?").click()
    expect(page.locator(".said .headline").nth(1)).to_have_text("Odile.")


def test_by_keyboard_alone(visit, lens):
    page = visit(lens)

    def tab_to(locator):
        for _ in range(80):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"{locator} can't be reached")

    tab_to(page.get_by_role("link", name="small", exact=True))
    page.keyboard.press("Enter")
    page.wait_for_url("**/lesson?id=small")
    tab_to(page.get_by_label("Your question"))
    page.keyboard.type("Who asked for help?\n")
    expect(page.locator(".headline")).to_have_text("Renée and Will.")
    tab_to(page.get_by_label("Edit turn 4"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("checkbox", name="Asks for help"))
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_have_text("Renée.")
    expect(page.get_by_label("Edit turn 4")).to_be_focused()


@pytest.mark.parametrize("width", [1280, 360])
def test_every_page_fits_and_has_no_serious_violation(visit, lens, width):
    page = visit(lens)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/lesson?id=small")
    for question in ("Who asked for help?", "How often did I revoice?", "How many turns did each student take?"):
        ask(page, question).get_by_role("button", name="Pin").click()
    page.get_by_label("Edit turn 2").click()
    for path in [None, *PAGES]:
        if path:
            page.goto(path)
        assert serious(page) == []
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width


def test_naming_voices_by_ear_and_playing_evidence(visit, heard, spoken):
    page = visit(heard)
    page.goto("/lesson?id=spoken")
    page.get_by_role("link", name="Hear and name them").click()
    page.wait_for_url("**/people?id=spoken")

    def plays_ben():
        page.wait_for_timeout(300)
        expect(page.locator("video")).to_have_js_property("paused", False)
        expect(page.locator("video")).to_have_js_property("readyState", 4)
        assert -0.6 < page.locator("video").evaluate("video => video.currentTime") - spoken.lines[1].start < 4

    page.get_by_role("button", name="Play Sample 1: Speaker 2").click()
    plays_ben()
    assert serious(page) == []
    page.get_by_label("Name of Speaker 2").fill("Ben")
    page.get_by_role("button", name="Save people").click()
    expect(page.get_by_role("status")).to_have_text("People saved")
    page.goto("/lesson?id=spoken")
    ask(page, "Who asked for help?").get_by_role("button", name="Play").first.click()
    plays_ben()

    page.goto("/people?id=spoken")
    page.get_by_label("Presence of Ben").select_option("Opted out")
    page.get_by_role("button", name="Save people").click()
    expect(page.get_by_role("status")).to_have_text("People saved")
    page.goto("/lesson?id=spoken")
    assert [turn.locator(".play").count() for turn in page.locator(".turn").all()] == [1, 0, 1, 1, 1]
    page.goto("/people?id=spoken")
    page.get_by_role("button", name="Delete the copy now").click()
    expect(page.locator("#recordings")).to_contain_text("No copy is kept")
    expect(page.locator(".play")).to_have_count(0)


def test_insights_confirming_rating_and_erasing(visit, cases):
    page = visit(cases)
    page.goto("/lesson?id=triangle-proof")
    expect(page.locator("#insights .advice")).to_contain_text("To try next time")
    page.get_by_role("heading", name="Difficulty").click()
    expect(page.locator(".insight", has_text="Who may have been confused?")).to_contain_text("Theo")
    answer = ask(page, "Who should I check on tomorrow?")
    expect(answer).to_contain_text("For you to confirm")
    expect(answer).not_to_contain_text("Theo")
    assert serious(page) == []
    page.get_by_role("button", name="Confirm: Theo").click()
    expect(answer.locator(".headline")).to_have_text("Theo.")
    expect(page.locator("#review")).to_contain_text("Confirmed")
    expect(page.get_by_role("heading", name="What did they get wrong?")).to_be_visible()
    answer.get_by_role("button", name="Useful", exact=True).click()
    expect(answer.get_by_role("button", name="Useful", exact=True)).to_have_attribute("aria-pressed", "true")
    expect(ask(page, "Summarise this lesson")).to_contain_text("To try next time")

    page.goto("/people?id=triangle-proof")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export all about Theo").click()
    assert "how this step works" in download.value.path().read_text(encoding="utf-8")
    page.get_by_role("button", name="Erase Theo").click()
    page.wait_for_url("/")
    for path in ("/lesson", "/people", "/insights"):
        page.goto(f"{path}?id=triangle-proof")
        assert "Theo" not in page.content()


def test_a_teacher_tries_the_unit_and_reviews_a_suggestion(visit, empty):
    empty.tutor.step(Step(learner="<b>s1</b>", item=example_unit()[2], text="I hate this stupid thing"))
    page = visit(empty)
    page.goto("/teaching")
    page.get_by_label("What the learner writes").fill("<i>ugh</i> this is so boring, we did it last year")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("<i>ugh</i> this is so boring")
    expect(page.get_by_role("log")).to_contain_text("Increase challenge")
    page.get_by_role("button", name="Disagree").click()
    expect(page.locator("#steps h3")).to_have_text("<b>s1</b>: provide hint Disagreed")
    assert serious(page) == []
