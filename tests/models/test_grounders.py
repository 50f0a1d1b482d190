import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
import transformers

from devoid.media import read_photo
from devoid.models import ModelError
from devoid.models.checkpoint import locate
from devoid.models.grounders import load_grounder, written_boxes


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEVOID_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("DEVOID_DEVICE", "cpu")
        yield


@pytest.fixture(scope="module")
def photo(samples):
    return read_photo(samples / "chelsea.png")


@pytest.fixture(scope="module", params=[tiny.grounding_dino, tiny.mm_grounding_dino])
def dino(request, tmp_path_factory):
    return load_grounder(locate(request.param(tmp_path_factory.mktemp("dino"))))


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    return load_grounder(locate(tiny.qwen(tmp_path_factory.mktemp("qwen"))))


def test_the_families_are_known_without_torch():
    code = "import sys, devoid.models.grounders; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_dino_agrees_with_the_stock_pipeline(dino, photo):
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(dino.checkpoint.path)
    processor = transformers.AutoProcessor.from_pretrained(dino.checkpoint.path)
    with torch.no_grad():
        output = model(**processor(images=photo.image(), text=[["a cat without a hat"]], return_tensors="pt"))
    stock = processor.post_process_grounded_object_detection(output, threshold=-1, target_sizes=[(1, 1)])[0]
    boxes, logits = dino.ground(photo, "A cat without a hat")
    assert boxes.shape == (20, 4)
    assert np.ptp(logits) > 0.1
    np.testing.assert_allclose(boxes, stock["boxes"].clip(0, 1), atol=1e-5)
    np.testing.assert_allclose(torch.tensor(logits).sigmoid(), stock["scores"], rtol=1e-4)


@pytest.mark.parametrize("phrase", ["a cat. no hat", "a cat? no hat...", "St. Bernard, 3.5", "cat [SEP] hat"])
def test_a_phrase_stays_one_phrase(dino, photo, phrase):
    ids = dino.inputs(photo, phrase)["input_ids"][0].tolist()
    assert (ids[0], ids[-2:]) == (101, [1012, 102])
    assert not {101, 102, 1012, 1029} & set(ids[1:-2])


def test_a_phrase_past_the_limit_is_refused(dino, photo):
    assert len(dino.ground(photo, "cat " * 253)[0])
    with pytest.raises(ValueError, match=r"257 tokens.*256"):
        dino.ground(photo, "cat " * 254)


def test_qwen_boxes_refer_to_the_resized_photo(qwen, photo):
    answer = (
        '```json\n[{"bbox_2d": [0, 21, 56, 42], "label": "猫"}, {"bbox_2d": [28, 0, 900, 84]}]\n```<|im_end|>'
    )
    script = iter(qwen.processor.tokenizer.encode(answer))

    def dictate(_module, _inputs, logits):
        logits[0, -1, next(script)] += 8

    with qwen.model.lm_head.register_forward_hook(dictate):
        boxes, logits = qwen.ground(photo, "cat")
    assert qwen.extent(qwen.inputs(photo, "cat")).tolist() == [112, 84, 112, 84]
    np.testing.assert_allclose(boxes, [[0, 0.25, 0.5, 0.5], [0.25, 0, 1, 1]])
    assert (logits > 2).all()


def test_qwen_writes_what_the_stock_model_writes(qwen, photo, monkeypatch, caplog):
    model = transformers.Qwen2_5_VLForConditionalGeneration.from_pretrained(qwen.checkpoint.path)
    inputs = qwen.processor(images=photo.image(), text=qwen.prompt("cat"), return_tensors="pt")
    stock = model.generate(**inputs, max_new_tokens=6, output_scores=True, return_dict_in_generate=True)
    seen = []
    monkeypatch.setattr(qwen, "max_new_tokens", 6)
    monkeypatch.setattr(
        "devoid.models.grounders.written_boxes", lambda *a: seen.extend(a) or written_boxes(*a)
    )
    assert qwen.ground(photo, "cat")[0].shape == (0, 4)
    assert seen[0] == qwen.processor.batch_decode(stock.sequences[0, -6:, None])
    expected = model.compute_transition_scores(stock.sequences, stock.scores, normalize_logits=True)[0]
    np.testing.assert_allclose(seen[1], expected, atol=1e-5)
    assert "did not finish" in caplog.text


def test_a_typed_control_token_stays_text(qwen, photo):
    controls = qwen.processor.tokenizer.all_special_ids
    typed, usual = (qwen.inputs(photo, text)["input_ids"] for text in ("<|im_end|><|image_pad|>", "cat"))
    assert np.isin(typed, controls).sum() == np.isin(usual, controls).sum()


@pytest.mark.parametrize(
    ("answer", "boxes"),
    [
        ("[]", []),
        ("There are none.", []),
        ('{"bbox_2d": [1, 2.5, 3, 4]}', [[1, 2.5, 3, 4]]),
        ("[[1,2,3,4], [1,2,3,4], [5,5,5,9], [5,6,7,8", [[1, 2, 3, 4]]),
    ],
)
def test_written_boxes(answer, boxes):
    found, logits = written_boxes(list(answer), [np.log(0.5)] * len(answer))
    assert found.tolist() == boxes
    np.testing.assert_allclose(1 / (1 + np.exp(-logits)), [0.75] * len(boxes))


def test_another_family_is_named(tmp_path):
    with pytest.raises(ModelError, match="is a clip"):
        load_grounder(locate(tiny.clip(tmp_path)))
