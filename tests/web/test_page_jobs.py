"""The page's chips, lists and piles in headless Chromium, on staged photos."""

import csv
import threading

import pytest
import staged
from playwright.sync_api import expect
from staged import LEFT, RIGHT, Seen, frame, on_head

from devoid.library import answers

PHONE = {"viewport": {"width": 390, "height": 700}}


@pytest.fixture
def few(serve, tmp_path):
    files = {f"doubt{n}.png": [frame(Seen("dog", LEFT, 0.1 * n, f"n{n}"))] for n in (2, 3, 4)}
    files |= {
        f"bus{n}.png": [frame(Seen("bus", looks="red bus"), *[Seen("bicycle", RIGHT)] * (n < 2))]
        for n in range(4)
    }
    files |= {
        "site.png": [frame(Seen("person", LEFT), Seen("person", RIGHT), Seen("helmet", on_head(RIGHT)))]
    }
    files |= {"site-edited.png": files["site.png"], "clip.mp4": [frame(Seen("kite")), frame(Seen("table"))]}
    return serve(staged.library(tmp_path, files), update=False)


@pytest.fixture
def many(serve, tmp_path):
    files = {f"{n:03}.png": [frame(Seen("kite", p=0.99 - n / 1000))] for n in range(199)}
    files |= {f"t{n}x.png": [frame(Seen("table"))] for n in range(5)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("devoid.index.first_stage.USED_FROM", 1000)
        yield serve(staged.library(tmp_path, files), update=False)


def chips(page, *expected):
    expect(page.locator("#reading .chip")).to_have_text([text.lstrip("-") for text in expected])
    expect(page.locator("#reading .chip.unwanted")).to_have_text(
        [text[1:] for text in expected if text[0] == "-"]
    )


def test_a_chip_flips_its_own_part_and_a_second_click_undoes_it(few, visit):
    page = visit(few, q="a bus that is not red")
    chips(page, "bus", "-red")
    expect(page.get_by_text("No photo matches")).to_be_visible()
    page.click("#reading .chip:has-text('red')")
    chips(page, "bus", "red")
    expect(page.locator(".tile")).to_have_count(4)
    page.click("#reading .chip:has-text('red')")
    chips(page, "bus", "-red")
    page.fill("#query", "a deserted beach in Italy in 2019")
    chips(page, "beach", "-people", "taken in italy", "taken in 2019")
    expect(page.locator("#reading use[href='#i-date'], #reading use[href='#i-place']")).to_have_count(2)


def test_a_suggestion_excludes_and_can_be_removed(few, visit):
    page = visit(few, q="a bus")
    page.click("#suggestions .chip:has-text('bicycle')")
    chips(page, "bus", "-bicycle")
    expect(page.locator(".tile")).to_have_count(2)
    page.click("#reading .chip.unwanted")
    expect(page.locator(".tile")).to_have_count(4)


def test_one_key_settles_a_photo_and_undo_takes_it_back(few, visit):
    page = visit(few, q="no dogs", view="filter")
    expect(page.locator("#piles button")).to_have_text(["keep7", "unsure3", "drop0"])
    expect(page.locator(".tile:focus")).to_have_attribute("title", "doubt4.png")
    expect(page.locator(".tile .box.unwanted")).to_have_count(3)
    page.keyboard.press("d")
    page.keyboard.press("k")
    expect(page.locator("#answers summary")).to_have_text("2 answers")
    page.keyboard.press("u")
    expect(page.locator(".tile:focus")).to_have_attribute("title", "doubt3.png")
    assert [(review.path[-10:], review.holds) for review in answers()] == [("doubt4.png", False)]
    page.click("#answers summary")
    with page.expect_download() as download:
        page.get_by_text("Export the answers").click()
    assert [row["verdict"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == [
        "drop"
    ]
    page.locator("#answers li", has_text="dog").get_by_text("Reset").click()
    expect(page.locator("#answers li")).to_have_count(0)
    page.click("#piles button:has-text('drop')")
    expect(page.locator(".tile .badge")).to_have_text("Your answer")


def test_copies_counts_changes_and_the_report(few, visit, tmp_path):
    page = visit(few, q="person without a helmet")
    expect(page.locator(".tile .badge")).to_have_text("2 files")
    page.click(".tile")
    expect(page.locator("#why")).to_contain_text("1 of 2 fit")
    expect(page.locator("#why .copy")).to_have_count(1)
    page.click("#close")
    page.route("**/api/objects?*refine*", lambda route: None)  # staged photos have no closer look
    page.click("[data-view=objects]")
    expect(page.locator("#count")).to_have_text("2 objects in 2 of 10 photos")
    page.click("#export summary")
    expect(page.locator("[data-format=report]")).to_be_visible()
    assert (
        "2 of 4 people, 0 unsure"
        in few.get("/api/export", params={"q": "person without a helmet", "format": "report"}).text
    )
    (tmp_path / "bus0.png").write_bytes((tmp_path / "bus0.png").read_bytes() + b"edited")
    page = visit(few, q="a bicycle")
    page.click(".tile:has-text('Changed')")
    expect(page.locator("#why")).to_contain_text("has changed")
    expect(page.locator("#viewer .box")).to_have_count(0)


def test_the_place_in_a_long_list_is_kept(many, visit):
    def scrolled():
        page.wait_for_function("() => document.querySelector('#results').ariaBusy === 'false'")
        return page.evaluate("scrollY")

    page = visit(many, q="a kite")
    page.route("**/api/search?*top=480*", lambda route: route.abort(), times=1)
    page.locator(".tile").nth(119).scroll_into_view_if_needed()
    page.locator(".failed button").click()
    expect(page.locator(".tile")).to_have_count(199)
    page.get_by_text("Show the nearest photos").scroll_into_view_if_needed()
    place = scrolled()
    page.get_by_text("Show the nearest photos").click()
    expect(page.locator(".line ~ .tile")).to_have_count(5)
    assert scrolled() == place > 1000
    page.reload()
    expect(page.locator(".tile")).to_have_count(204)
    assert scrolled() == place
    waiting = []
    page.route("**/api/search?*table*", waiting.append)
    page.fill("#query", "a table")
    page.press("#query", "Enter")
    expect(page.locator("#count")).to_have_text("Searching…")
    page.go_back()
    expect(page.locator("#results:not(.stale) .tile")).to_have_count(204)
    assert scrolled() == place


def test_a_rescan_says_what_changed_and_offers_the_new_results(many, visit, tmp_path):
    page = visit(many, q="a kite")
    page.locator(".tile").nth(60).scroll_into_view_if_needed()
    (tmp_path / "000.png").unlink()
    page.click("#library summary")
    page.click("#rescan")
    expect(page.locator("#toast")).to_contain_text("1 removed")
    page.click("#newer")
    expect(page.locator("#count")).to_contain_text("in 203 photos")


def test_an_example_photo_is_never_dropped_silently(
    library, serve, clip, open_library, samples, tmp_path, visit
):
    clip("coffee.png", "chelsea.png")
    for name in ("coffee.png", "chelsea.png"):
        (tmp_path / f"still {name}").write_bytes((samples / name).read_bytes())
    page = visit(serve(open_library(tmp_path)), q="a cat", all=1)
    page.click(".tile[title='clip.mp4']")
    expect(page.locator("#facts")).to_contain_text("video at 0:01")
    page.click("#similar")
    expect(page.locator(".chip.example")).to_be_visible()
    assert "like_time=1" in page.url and "all=" not in page.url
    page.click("[data-view=objects]")
    expect(page.locator("#toast")).to_contain_text("example photo is set aside")


def test_objects_in_a_fast_index_can_be_completed(serve, open_library, samples, tmp_path, visit):
    (tmp_path / "cat.png").write_bytes((samples / "chelsea.png").read_bytes() + b"new")
    page = visit(serve(open_library(tmp_path), fast=True), q="a cat", view="objects")
    expect(page.locator("#unsearched")).to_contain_text("1 photo could not be searched")
    page.get_by_text("Complete the index").click()
    expect(page.locator(".tile")).to_have_count(1)


def test_an_export_says_first_what_is_wrong_with_it(few, visit, tmp_path):
    page = visit(few, q="no dogs")
    expect(page.locator(".tile").first).to_be_visible()
    page.click("#export summary")
    page.click("[data-format=coco]")
    expect(page.locator("#export-warning")).to_contain_text("no boxes")
    tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-away"))
    page.reload()
    page.click("#export:not([inert]) summary")
    page.click("[data-format=paths]")
    expect(page.locator("#export-warning")).to_contain_text("away")


def test_compare_keeps_unsent_text_crosses_by_keys_and_fits_a_phone(few, visit):
    page = visit(few, PHONE, q="a bus, no dogs, no kites, no tables, no people, no helmets")
    expect(page.locator("#reading .chip")).to_have_count(6)
    page.check("#compare")
    expect(page.locator(".logic .tile")).to_have_count(4)
    cut_off = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 4"
    assert not page.eval_on_selector_all(
        "#reading, .chip span, .reasons span span", f"all => all.filter({cut_off})"
    )
    for width in (390, 320):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator(".plain .tile").first.press("ArrowRight")
    expect(page.locator(".logic .tile").first).to_be_focused()
    page.fill("#query", "not sent")
    page.uncheck("#compare")
    expect(page.locator(".plain")).to_have_count(0)
    expect(page.locator("#query")).to_have_value("not sent")


def test_the_first_download_shows_its_progress(serve, tmp_path, visit):
    library, arrived = staged.library(tmp_path, {"a.png": [frame()]}), threading.Event()
    library.models.download = lambda _, progress=None: (
        progress and (progress(500_000_000, 2_000_000_000), arrived.wait(60))
    )
    page = visit(serve(library, wait=False))
    expect(page.locator(".progress")).to_contain_text("500 of 2,000 MB")
    arrived.set()
    expect(page.locator(".tile")).to_have_count(1)


def test_an_old_address_says_what_to_do(few, browser):
    page = browser.new_page()
    page.goto(few.url[:-3])
    expect(page.locator("h1")).to_have_text("This address no longer works")
    page.close()
