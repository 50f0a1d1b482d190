import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image

from devoid.scoring import Calibration

NO_CAMERA = "a person without a camera"


def names(results):
    return [item["name"] for item in results["items"]]


def find(client, name):
    return next(item for item in client.ask("search")["items"] if item["name"] == name)


def picture(client, id, **params):
    response = client.get(f"/api/photos/{id}/picture", params=params)
    assert response.headers["content-type"] == "image/jpeg", response.text
    return Image.open(io.BytesIO(response.content))


def test_search_lists_what_the_library_does(client, library):
    for method in ("logic", "correct", "plain"):
        matches = library.search(NO_CAMERA, 3, method)
        results = client.ask("search", q=NO_CAMERA, method=method, top=3)
        assert names(results) == [match.path.name for match in matches]
        assert [item["score"] for item in results["items"]] == pytest.approx([m.score for m in matches])
        assert results["cutoff"] == (method == "logic") != results["more"]
    assert len(client.ask("search", q=NO_CAMERA, all=True)["items"]) == results["searched"] == 6


def test_plain_results_carry_the_probabilities_that_logic_sees(client):
    plain, logic = (
        {item["name"]: item for item in client.ask("search", q=NO_CAMERA, method=method)["items"]}
        for method in ("plain", "logic")
    )
    assert {name for name, item in plain.items() if item["fits"]} == set(logic)
    assert plain["astronaut.png"]["reasons"] == [
        reason | {"probability": pytest.approx(reason["probability"], abs=1e-4)}
        for reason in logic["astronaut.png"]["reasons"]
    ]
    person, camera = plain["camera.png"]["reasons"]
    assert (person["wanted"], camera["name"], camera["wanted"]) == (True, "camera", False)
    assert camera["probability"] > 0.5


def test_a_reading_adds_up_to_the_text_and_its_parts_flip(client):
    text = "🐈🐈 a street with no cars"
    parts = client.ask("reading", q=text)["parts"]
    assert "".join(part["text"] for part in parts) == text
    cars = next(part for part in parts if part["role"] == "unwanted")
    assert cars["text"] == "cars"
    flipped = client.ask("flip", q=text, start=cars["start"], end=cars["end"])
    assert "cars" in " ".join(flipped["wanted"]) and not flipped["unwanted"]


def test_a_photo_has_boxes_for_wanted_and_unwanted_things(client):
    photo = client.ask(f"photos/{find(client, 'coffee.png')['id']}", q="a cup and no spoon")
    assert {(box["name"], box["wanted"]) for box in photo["boxes"]} >= {("spoon", False)}
    assert photo["fits"] is False
    photo = client.ask(f"photos/{photo['id']}", q="a cup and no dog")
    assert {(box["name"], box["wanted"]) for box in photo["boxes"]} == {("cup", True)}


def test_objects_are_the_librarys_boxes_best_first(client, library):
    found = library.detect("a person")
    items = client.ask("objects", q="a person")["items"]
    scores = sorted((score for boxes in found.values() for score in boxes.confidence), reverse=True)
    assert len(items) > 1 and [item["score"] for item in items] == pytest.approx(scores)
    assert picture(client, items[0]["id"], crop=[10, 20, 110, 70]).size == (100, 50)


def test_uncalibrated_models_show_no_probabilities(serve, library, monkeypatch):
    monkeypatch.setattr(library.models, "calibration", lambda regions=True: Calibration())
    client = serve(library)
    results = client.ask("search", q="a cat and no dog")
    photo = client.ask(f"photos/{results['items'][0]['id']}", q="a cat and no dog")
    assert client.ask("status")["calibrated"] is results["cutoff"] is False
    for item in [photo, *results["items"], *client.ask("objects", q="a cat")["items"]]:
        assert (item["reasons"], item["fits"]) == ([], None)
        assert all(box["probability"] is None for box in item["boxes"])


def test_an_uploaded_or_indexed_photo_finds_its_like(client, samples):
    id = client.post("/api/examples", content=(samples / "chelsea.png").read_bytes()).json()["id"]
    assert names(client.ask("search", like=id))[0] == "chelsea.png"
    assert picture(client, id).size == (451, 300)
    assert names(client.ask("search", like=find(client, "rocket.jpg")["id"]))[0] == "rocket.jpg"


def test_bad_input_gets_one_line(client):
    id = find(client, "coffee.png")["id"]
    for path, params, words in [
        ("search", {"q": "cat", "top": 0}, "top: "),
        ("search", {"q": "cat", "method": "magic"}, "method: "),
        ("search", {"q": "cat " * 600}, "limit is 2,000"),
        ("reading", {"q": " "}, "empty"),
        ("flip", {"q": "no cat", "start": 90, "end": 99}, "no wanted or unwanted part"),
        ("objects", {"q": "not blurry"}, "nothing to box"),
        ("export", {"q": "cat", "format": "pdf"}, "format: "),
        (f"photos/{id}/picture", {"crop": [0, 0, "nan", 9]}, "crop: "),
        (f"photos/{id}/picture", {"crop": [0, 0]}, "crop: "),
    ]:
        response = client.get(f"/api/{path}", params=params)
        assert (response.status_code, words in response.json()["detail"]) == (400, True), response.text
    for content, words in [(b"", "empty"), (b"some notes", "not an image")]:
        response = client.post("/api/examples", content=content)
        assert (response.status_code, words in response.json()["detail"]) == (400, True)


def test_pictures_are_upright_reduced_and_without_metadata(serve, open_library, tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a camera maker"
    Image.new("RGB", (3000, 1500), "teal").save(tmp_path / "turned.jpg", exif=exif)
    client = serve(open_library(tmp_path), fast=True)
    item = find(client, "turned.jpg")
    assert (item["width"], item["height"]) == (1500, 3000)
    small, large = picture(client, item["id"]), picture(client, item["id"], size="large")
    assert (small.size, large.size, dict(large.getexif())) == ((280, 560), (1024, 2048), {})
    assert client.ask(f"photos/{item['id']}", q="no cat")["boxes"] == []
    assert client.ask("objects", q="cat")["without_regions"] == 1


def test_a_video_shows_its_best_frame(serve, open_library, samples, tmp_path):
    stills = [Image.open(samples / name).resize((320, 240)) for name in ("rocket.jpg", "chelsea.png")]
    with av.open(tmp_path / "clip.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", 1, width=320, height=240, bit_rate=10**6)
        for still in (stills[0], stills[0], stills[1], stills[0]):
            clip.mux(stream.encode(av.VideoFrame.from_image(still)))
        clip.mux(stream.encode())
    client = serve(open_library(tmp_path))
    (item,) = client.ask("search", q="a cat")["items"]
    photo = client.ask(f"photos/{item['id']}", q="a cat")
    assert item["time"] == photo["time"] == photo["boxes"][0]["time"] == 2
    assert np.abs(np.subtract(picture(client, item["id"], time=2), stills[1], dtype=float)).mean() < 10


def test_search_works_and_ids_last_while_indexing_goes_on(serve, open_library, folder, paused):
    shutil.copyfile(folder / "astronaut.png", folder / "copy.png")
    (folder / "torn.jpg").write_bytes(b"not a photo")
    library = open_library(folder)
    resume = paused(library)
    client = serve(library, wait=False)
    assert client.until("indexing", done=2)["total"] == 8
    early = client.ask("search", q="an astronaut")
    assert (early["searched"], names(early)) == (2, ["astronaut.png"])
    resume.set()
    status = client.until("ready")
    assert (status["indexed"], [each["name"] for each in status["skipped"]]) == (7, ["torn.jpg"])
    assert find(client, "astronaut.png")["id"] == early["items"][0]["id"] != find(client, "copy.png")["id"]


def test_a_deleted_photo_is_no_longer_served(serve, open_library, folder):
    client = serve(open_library(folder))
    id = find(client, "chelsea.png")["id"]
    picture(client, id)
    (folder / "chelsea.png").unlink()
    assert client.get(f"/api/photos/{id}/picture").status_code == 404
    assert names(client.ask("objects", q="a cat")) == names(client.ask("search", q="a cat")) == []
    client.post("/api/index")
    assert client.until("ready")["indexed"] == 5
    assert client.get(f"/api/photos/{id}").status_code == 404


def test_eight_clients_at_once_get_the_same_answers(client):
    queries = ["a cat", NO_CAMERA, "a cup and no spoon"] * 8
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda q: client.ask("search", q=q), queries))
    assert answers == [client.ask("search", q=q) for q in queries[:3]] * 8
