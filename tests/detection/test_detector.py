import numpy as np
import pytest
import tiny
from PIL import Image

import devoid
from devoid.detection import Verifier, label
from devoid.encoding.tiling import tiles
from devoid.query import QueryError, leaves


@pytest.fixture
def detector(library):
    found = devoid.Detector()
    found.models = library.models
    return found


@pytest.mark.parametrize(
    ("name", "true", "false"),
    [
        ("camera.png", "man without a hat", "man wearing a hat"),
        ("camera.png", "man with a camera", "man without a camera"),
        ("astronaut.png", "woman not wearing a helmet", "woman wearing a helmet"),  # it is on her lap
        ("motorcycle_left.png", "motorcycle that is not blue", "motorcycle that is not red"),
        ("motorcycle_left.png", "motorcycle without a rider", "motorcycle with a rider"),
    ],
)
def test_only_the_true_description_gets_a_box(detector, samples, name, true, false):
    found = detector.detect(samples / name, [false, true])
    assert set(found.class_id.tolist()) == {1}


def test_each_text_is_scored_on_its_own_from_any_source(detector, samples):
    image = Image.open(samples / "camera.png")
    alone = detector.detect(samples / "camera.png", "man without a hat", threshold=0.0)
    for source in (image, np.array(image)):
        together = detector.detect(source, ["tripod", "man without a hat"], threshold=0.0)
        assert together[together.class_id == 1].confidence == pytest.approx(alone.confidence)


def test_boxes_are_in_the_upright_photo(detector, samples, tmp_path):
    image, exif = Image.open(samples / "coffee.png"), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert detector.detect(tmp_path / "turned.png", "cup").xyxy == pytest.approx(
        detector.detect(image, "cup").xyxy
    )


def test_a_label_says_what_is_true_of_the_box(detector, samples):
    (reasons,) = detector.detect(samples / "camera.png", "man without a hat").reasons
    assert label(reasons.details[1]) == f"no hat {1 - reasons['hat']:.2f}"


def test_a_video_gives_each_frames_boxes(detector, clip):
    found = detector.detect(clip("coffee.png", "coffee.png", "rocket.jpg", "chelsea.png"), ["cat", "cup"])
    assert set(zip(found.class_id.tolist(), found.times.tolist(), strict=True)) == {(1, 0), (0, 3)}
    assert found.time == found.times[0]
    assert set(found.at(3).class_id) == {0}


def test_a_blank_picture_has_no_box(detector):
    found = detector.detect(np.full((300, 400, 3), 255, np.uint8), ["person without a hat", "cat"])
    assert found.xyxy.shape == (0, 4)


def test_tiles_find_a_small_subject_in_a_large_still(detector, samples):
    still = Image.open(samples / "rocket.jpg").resize((3600, 1200))
    still.paste(Image.open(samples / "camera.png").resize((120, 120)), (3000, 900))
    left, top, right, bottom = detector.detect(still, "man").xyxy[0]
    assert 2990 < left < right < 3130
    assert 890 < top < bottom < 1030


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (4000, 3000), (790, 36861), (16320, 12240)])
def test_tiles_are_few_and_cover_the_photo(size):
    frames = tiles(*size, 768)
    assert len(frames) <= 12
    assert (len(frames) == 0) == (size == (640, 480))
    assert not len(frames) or [*frames.min(0)[:2], *frames.max(0)[2:]] == pytest.approx([0, 0, 1, 1])


def test_mistakes_are_named(detector, samples):
    with pytest.raises(QueryError, match="names nothing to box"):
        detector.detect(samples / "camera.png", "no people")
    with pytest.raises(ValueError, match="logic or plain"):
        devoid.Detector(method="correct")


def test_a_grounder_serves_both_methods(library, samples, tmp_path):
    folder = tiny.grounding_dino(tmp_path)
    for method in ("plain", "logic"):
        detector = devoid.Detector(method, detector=folder)
        detector.models.photos = library.models.photos
        found = detector.detect(samples / "camera.png", ["man without a hat", "red cup"], threshold=0.0)
        assert set(found.class_id.tolist()) == {0, 1}
        assert ((found.xyxy >= 0) & (found.xyxy <= 512)).all()


def test_a_grounders_targets_are_bound_to_its_subjects(detector, samples):
    class Known:
        def ground(self, photo, phrase):
            men, hats = [[0.1, 0.2, 0.3, 0.9], [0.6, 0.2, 0.8, 0.9]], [[0.15, 0.19, 0.25, 0.3]]
            boxes = {"man": men, "hat": hats}.get(phrase, [])
            return np.reshape(boxes, (-1, 4)), np.full(len(boxes), 4.0)

    detector._grounder = Known()
    found = detector.detect(np.full((100, 100, 3), 128, np.uint8), "man without a hat")
    assert found.xyxy == pytest.approx(np.array([[60, 20, 80, 90]]))


@pytest.mark.parametrize(("answer", "boxes"), [(9.0, 0), (np.nan, 1)])
def test_a_verifier_can_overrule_but_silence_changes_nothing(detector, samples, answer, boxes):
    class Sure(Verifier):
        def judge(self, photo, xyxy, subject):
            return {condition: np.full(len(xyxy), answer) for condition, _ in leaves(subject.conditions)}

    detector.verifier = Sure("unused", "http://127.0.0.1:9/v1")
    assert len(detector.detect(samples / "camera.png", "man without a hat")) == boxes
