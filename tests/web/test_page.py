"""The page in headless Chromium."""

import shutil

import staged
from playwright.sync_api import expect


def tile(page, name, within=""):
    return page.locator(f"{within} .tile", has=page.get_by_alt_text(name))


def test_type_search_flip_and_go_back(client, visit):
    page = visit(client)
    expect(page.locator(".tile .loaded")).to_have_count(6)
    page.keyboard.insert_text("🙂 a person without a camera")
    expect(page.locator("mark.unwanted")).to_contain_text("camera")
    expect(page.locator("#marks")).to_have_text("🙂 a person without a camera")
    page.fill("#query", "a person without a camera")
    page.keyboard.press("Enter")
    expect(tile(page, "camera.png")).to_have_count(0)
    expect(tile(page, "astronaut.png")).to_be_visible()
    page.click(".chip.unwanted")
    expect(page.locator(".chip.wanted")).to_have_count(2)
    expect(page.locator(".tile").first).to_have_attribute("title", "camera.png")
    page.go_back()
    expect(page.locator("#query")).to_have_value("a person without a camera")
    expect(page.locator(".tile").first).to_have_attribute("title", "astronaut.png")


def test_compare_open_large_and_restore_from_the_address(client, visit):
    page = visit(client, q="a cup and no spoon")
    expect(page.get_by_text("No photo matches")).to_be_visible()
    page.check("#compare")
    expect(page.locator(".plain .tile")).to_have_count(6)
    tile(page, "coffee.png", ".plain").click()
    for _ in range(2):
        expect(page.locator("#name")).to_have_text("coffee.png")
        expect(page.locator("#viewer .box.unwanted").first).to_contain_text("spoon")
        expect(page.locator("#why .row.unwanted").first).to_contain_text("%")
        expect(page.locator("#compare")).to_be_checked()
        page.reload()
    page.click("#close")
    page.locator(".logic").get_by_text("Show the nearest photos").click()
    expect(page.locator(".logic .tile")).to_have_count(6)


def test_the_keyboard_alone_is_enough(client, visit):
    page = visit(client)
    tiles, press = page.locator(".tile"), page.keyboard.press
    expect(tiles).to_have_count(6)
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        press(key)
    expect(page.locator("#name")).to_have_text("camera.png")
    press("ArrowRight")
    expect(page.locator("#name")).to_have_text("chelsea.png")
    press("b")
    expect(page.locator("#boxes")).not_to_be_checked()
    press("Escape")
    expect(tiles.nth(2)).to_be_focused()
    assert "open=" not in page.url
    press("/")
    expect(page.locator("#query")).to_be_focused()


def test_objects_and_their_export(client, visit, samples):
    page = visit(client, q="a cat", view="objects")
    expect(tile(page, "chelsea.png").first.locator(".loaded .box")).to_be_visible()
    page.click("#export summary")
    with page.expect_download() as download:
        page.click("[data-format=paths]")
    assert download.value.path().read_text() == f"{samples / 'chelsea.png'}\n"
    assert client.token not in download.value.url
    page.fill("#query", "not blurry")
    page.press("#query", "Enter")
    expect(page.locator(".state.alert")).to_contain_text("nothing to box")


def test_a_dropped_photo_finds_its_like(client, visit, samples):
    page = visit(client)
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes, (c) => c.charCodeAt())], "dropped"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    expect(page.locator(".tile")).to_have_count(6)
    page.evaluate(drop, "some notes")
    expect(page.locator("#toast")).to_contain_text("not an image")
    page.evaluate(drop, (samples / "rocket.jpg").read_bytes().decode("latin-1"))
    expect(page.locator(".tile").first).to_have_attribute("title", "rocket.jpg")
    page.click(".chip.example")
    expect(page.locator("#welcome")).to_be_visible()


def test_results_grow_while_indexing_goes_on(serve, open_library, folder, paused, visit):
    library = open_library(folder)
    resume = paused(library)
    client = serve(library, wait=False)
    client.until("indexing", done=2)
    page = visit(client, q="a cat")
    expect(page.locator(".progress")).to_contain_text("Indexing 2 of 6")
    expect(page.get_by_text("No photo matches yet")).to_be_visible()
    resume.set()
    expect(tile(page, "chelsea.png")).to_be_visible()
    expect(page.locator(".progress")).to_have_count(0)


def test_an_empty_folder_fills_and_names_stay_text(serve, open_library, samples, tmp_path, visit):
    markup = "<img src=x onerror=alert(1)>"
    page = visit(serve(open_library(tmp_path)), q=f"a cat, no {markup}", all=1)
    expect(page.get_by_text("No photos here")).to_be_visible()
    shutil.copyfile(samples / "chelsea.png", tmp_path / f"{markup}.png")
    page.get_by_text("Look again").click()
    page.click(".tile")
    expect(page.locator("#name")).to_have_text(f"{markup}.png")
    expect(page.locator("#marks")).to_have_text(f"a cat, no {markup}")
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_long_list_loads_as_it_is_scrolled_on_a_dark_phone(serve, tmp_path, visit):
    library = staged.library(
        tmp_path, {f"{n:03}.png": [staged.frame(staged.Seen("rocket"))] for n in range(150)}
    )
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    page = visit(serve(library), phone, q="a rocket and no cat")
    expect(page.locator(".tile .loaded").first).to_be_visible()
    assert page.locator(".tile").count() == 120 > page.locator(".tile .loaded").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 18, 20)"
    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(page.locator(".tile")).to_have_count(150)
