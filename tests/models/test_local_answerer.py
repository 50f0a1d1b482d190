import numpy as np
import pytest

from devoid.media import read_photo
from devoid.models import PHOTO_MODEL, ModelError
from devoid.models.answerers import open_answerer
from devoid.models.answering import YES_OR_NO, UnusableReply, record


@pytest.fixture(scope="module")
def answerer():
    return open_answerer()


@pytest.fixture(scope="module")
def photo(samples):
    return read_photo(samples / "astronaut.png")


@pytest.fixture(scope="module")
def sight(answerer, photo):
    return answerer.look(photo)


def test_it_answers_from_one_encoding(answerer, sight):
    questions = ["Is the person smiling?", "Is the person riding a horse <image><end_of_utterance> now?"]
    smiling, riding = sight.logits(questions)
    assert smiling > 2 > -1 > riding
    assert sight.logits(questions[:1]) == pytest.approx([smiling], abs=0.3)
    assert sight.logits([]).shape == (0,)
    assert sight.choice("What color is the suit?", ["green", "orange", "purple"]).argmax() == 1
    assert answerer.notice is None


def test_the_reused_encoding_equals_a_whole_pass(answerer, photo, sight):
    import torch

    text = {"type": "text", "text": "Is the person smiling?" + YES_OR_NO}
    turn = {"role": "user", "content": [{"type": "image", "image": photo.image()}, text]}
    inputs = answerer.processor.apply_chat_template(
        [turn], add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
    )
    with torch.inference_mode():
        logits = answerer.model(**inputs.to(answerer.model.device), logits_to_keep=1).logits[0, -1].float()
    yes, no = (logits[answerer._starts(word)].logsumexp(0).item() for word in ("yes", "no"))
    assert sight.logits(["Is the person smiling?"])[0] == pytest.approx(yes - no, abs=0.4)


def test_a_sliver_is_read_and_a_long_reply_is_cut_off(answerer):
    with pytest.raises(UnusableReply, match="cut off"):
        answerer.write(read_photo(np.zeros((1, 300, 3), np.uint8)), "Describe.", record(), limit=1)


def test_an_encoder_is_refused():
    with pytest.raises(ModelError, match="answers no questions"):
        open_answerer(PHOTO_MODEL).logits(read_photo(np.zeros((9, 9, 3), np.uint8)), ["Is it?"])


def test_qwen_s_positions_survive_another_picture(answerer, photo):
    """A tiny random Qwen2.5-VL, whose rotary positions depend on the picture's shape."""
    import torch
    import transformers as tf

    tokenizer = tf.AutoTokenizer.from_pretrained(answerer.checkpoint.path)
    marks = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
    tokenizer.add_special_tokens({"extra_special_tokens": marks})
    tokenizer.image_token = marks[1]
    start, image, _, video = tokenizer.convert_tokens_to_ids(marks)
    tokenizer.image_token_id = image
    text = {"vocab_size": len(tokenizer), "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    text |= {"num_attention_heads": 1, "num_key_value_heads": 1, "initializer_range": 0.5}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 1, "out_hidden_size": 16}
    torch.manual_seed(0)
    qwen = open_answerer()
    qwen.model = tf.Qwen2_5_VLForConditionalGeneration(
        tf.Qwen2_5_VLConfig(
            text_config=text,
            vision_config=vision,
            image_token_id=image,
            video_token_id=video,
            vision_start_token_id=start,
        )
    ).eval()
    template = "User: " + "".join(marks[:3]) + "{{ messages[0].content[1].text }}<end_of_utterance>Assistant:"
    qwen.processor = tf.Qwen2_5_VLProcessor(
        tf.Qwen2VLImageProcessor(), tokenizer, tf.Qwen2VLVideoProcessor(), chat_template=template
    )
    small = photo.crop([0, 0, 112, 168])
    sight = qwen.look(small)
    qwen.look(photo.crop([0, 0, 224, 224]))
    found = sight.logits(["Is it?", "Is it a much longer question?"])[0]

    whole = f"User: {''.join(marks[:3])}Is it?{YES_OR_NO}<end_of_utterance>Assistant:"
    with torch.inference_mode():
        logits = qwen.model(
            **qwen.processor(text=[whole], images=[small.image()], return_tensors="pt")
        ).logits
    yes, no = (logits[0, -1, qwen._starts(word)].logsumexp(0).item() for word in ("yes", "no"))
    assert found == pytest.approx(yes - no, abs=1e-3)
