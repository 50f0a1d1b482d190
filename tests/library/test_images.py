"""Images with no folder, and the library and detector in other processes."""

import io
import multiprocessing
import pickle

import numpy as np
import pytest
import torch
from PIL import Image

import devoid

TEXT = "a person without a camera"


def forms(path):
    image = Image.open(path).convert("RGB")
    tensor = torch.tensor(np.array(image)).permute(2, 0, 1)
    return [
        path,
        path.read_bytes(),
        io.BytesIO(path.read_bytes()),
        image,
        np.array(image),
        tensor,
        tensor / 255,
    ]


def test_an_image_gets_the_answer_that_its_file_gets(library):
    matches = library.judge(TEXT, library.paths[:2])
    for match, answer in zip(matches, devoid.judge(library.paths[:2], TEXT), strict=True):
        assert (answer.verdict, answer.matches) == (match.verdict, match.matches)
        assert (answer.score, answer.reasons) == (
            pytest.approx(match.score, abs=1e-4),
            pytest.approx(match.reasons, abs=1e-4),
        )
        assert [box.xyxy for box in answer.objects] == [box.xyxy for box in match.objects]


def test_every_form_of_an_image_has_the_indexs_embedding(library, samples):
    encoder, given = devoid.Encoder(), forms(samples / "astronaut.png")
    expected = library.snapshot().vectors()[0]
    assert np.abs(encoder.encode_images(given) - expected).max() < 1e-4
    assert [len(encoder.encode_images(each)) for each in (*given[:2], *given[3:6], given[5][None], [])] == [
        1
    ] * 6 + [0]


def _ask(library, detector, path, answers):
    answers.put((library.search("a striped cat")[0].path, len(detector.detect(path, "cat"))))


def test_they_pickle_and_work_in_a_forked_child_after_use(library, samples):
    cat, detector, fork = samples / "chelsea.png", devoid.Detector(), multiprocessing.get_context("fork")
    expected = library.search("a tabby cat")[0].path, len(detector.detect(cat, "cat"))
    child = fork.Process(target=_ask, args=(library, detector, cat, answers := fork.Queue()), daemon=True)
    child.start()
    assert answers.get(timeout=90) == expected == (cat, 1)
    _ask(*pickle.loads(pickle.dumps((library, detector))), cat, answers)
    assert answers.get(timeout=10) == expected
