"""Evidence of four of scikit-image's samples, a calibration of version 1, and the answers of release 0.1."""

import json
from pathlib import Path

import numpy as np
import pytest

from devoid import parse, vocabulary
from devoid.index.packing import unpack_regions, unpack_whole
from devoid.scoring import Calibration, Evidence, Prompt, PromptEmbeddings, Scorer, resolve
from devoid.scoring.logits import sigmoid

FROZEN = Path(__file__).with_name("frozen")
EXPECTED = json.loads((FROZEN / "expected.json").read_text())
CALIBRATION = Calibration.read(FROZEN / "calibration-v1.json")


@pytest.mark.parametrize("text", EXPECTED)
def test_a_calibration_of_version_1_keeps_its_scores_and_shows_its_fitted_probabilities(text):
    stored = np.load(FROZEN / "evidence.npz")
    wholes = unpack_whole(stored["wholes"].view("<i2")).reshape(4, -1)
    rows = {Prompt(*prompt): row for row, prompt in enumerate(stored["prompts"].tolist())}
    scorer = Scorer(
        [resolve(parse(text), vocabulary.meaning)],
        PromptEmbeddings(rows, stored["photo"], stored["region"]),
        CALIBRATION,
    )
    (answers,) = scorer(Evidence(wholes, unpack_regions([stored["regions"].tobytes()], 1)))
    assert answers.score == pytest.approx(EXPECTED[text]["scores"], abs=0.15)
    for reason in answers.reasons:
        assert reason.probability == pytest.approx(
            sigmoid(np.array(EXPECTED[text]["logits"][reason.name])), abs=0.015
        )


def test_its_thresholds_keep_the_same_photos():
    assert CALIBRATION.limits("spoon").absent == pytest.approx(sigmoid(np.log(0.3 / 0.7) - 1.414))


def test_it_is_saved_again_without_loss(tmp_path):
    (tmp_path / "new.json").write_text(CALIBRATION.dumps())
    assert Calibration.read(tmp_path / "new.json") == CALIBRATION
