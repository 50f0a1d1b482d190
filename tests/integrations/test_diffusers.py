"""Tiny random pipelines: these show that the arguments are right, and nothing about pictures."""

import diffusers
import numpy as np
import pytest
import torch
import transformers

import devoid
from devoid.integrations.diffusers import corrected_embeddings, split_prompt
from devoid.models import unit
from devoid.scoring.correction import project_out
from devoid.scoring.prompts import ANCHORS

PROMPT = "a street with no cars"


@pytest.fixture(scope="module", params=["sd", "sdxl"])
def pipeline(request, clip_tokenizer, text_tower):
    torch.manual_seed(0)
    xl, config = request.param == "sdxl", transformers.CLIPTextConfig(**text_tower, projection_dim=8)
    added = {
        "addition_embed_type": "text_time",
        "addition_time_embed_dim": 2,
        "projection_class_embeddings_input_dim": 20,
    }
    parts = {
        "unet": diffusers.UNet2DConditionModel(
            sample_size=8,
            block_out_channels=(8, 8),
            layers_per_block=1,
            norm_num_groups=2,
            attention_head_dim=2,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=32 if xl else 16,
            **(added if xl else {}),
        ),
        "vae": diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=2),
        "scheduler": diffusers.EulerDiscreteScheduler(steps_offset=1),
        "text_encoder": transformers.CLIPTextModel(config),
        "tokenizer": clip_tokenizer,
    }
    if xl:
        second = transformers.CLIPTextModelWithProjection(config)
        made = diffusers.StableDiffusionXLPipeline(**parts, text_encoder_2=second, tokenizer_2=clip_tokenizer)
    else:
        unchecked = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
        made = diffusers.StableDiffusionPipeline(**parts, **unchecked)
    made.set_progress_bar_config(disable=True)
    return made


def draw(pipeline, **arguments):
    seed = torch.Generator().manual_seed(0)
    return pipeline(**arguments, num_inference_steps=1, generator=seed, output_type="np").images


@pytest.mark.parametrize("arguments", [split_prompt, corrected_embeddings])
def test_only_a_negation_changes_the_picture(pipeline, arguments):
    plain = "A Street, 8K"
    np.testing.assert_array_equal(draw(pipeline, **arguments(pipeline, plain)), draw(pipeline, prompt=plain))
    for prompt in (PROMPT, "no cars"):
        picture = draw(pipeline, **arguments(pipeline, prompt))
        assert np.isfinite(picture).all()
        assert np.abs(picture - draw(pipeline, prompt=prompt)).max() > 1e-5


@pytest.mark.parametrize(
    ("text", "prompt", "negative"),
    [
        (PROMPT, "a street", "cars"),
        ("A photo of a pizza without olives or ham", "a photo of a pizza", "olives, ham"),
        ("an oil painting of a tree devoid of any decoration", "an oil painting of a tree", "decoration"),
        ("a man not without a hat", "a man with a hat", None),
        (devoid.parse("a park", ["Hunde"]), "a park", "Hunde"),
    ],
)
def test_split(pipeline, text, prompt, negative):
    assert split_prompt(pipeline, text) == {"prompt": prompt, "negative_prompt": negative}


def test_own_negative_prompt_is_kept(pipeline):
    assert split_prompt(pipeline, PROMPT, "blurry")["negative_prompt"] == "cars, blurry"


def test_each_position_is_corrected_and_keeps_its_length(pipeline):
    states = torch.cat(
        [corrected_embeddings(pipeline, text, 0)["prompt_embeds"] for text in (PROMPT, "cars", *ANCHORS)]
    ).numpy()[..., -16:]
    result = corrected_embeddings(pipeline, PROMPT, 0.8)["prompt_embeds"][0, :, -16:].numpy()
    at = unit(states[:, 30])
    np.testing.assert_allclose(
        unit(result[30]), unit(project_out(at[0], at[1:2], at[2:].mean(0), 0.8)), atol=1e-5
    )
    np.testing.assert_allclose(np.linalg.norm(result, axis=1), np.linalg.norm(states[0], axis=1), rtol=1e-4)
    np.testing.assert_allclose(result[0], states[0, 0], atol=1e-5)  # the start token says nothing


def test_a_negation_past_the_token_limit_is_kept(pipeline):
    prompt = "a street with " + "old houses and " * 9 + "shops, but no cars"
    assert split_prompt(pipeline, prompt)["negative_prompt"] == "cars"
    plain, corrected = (corrected_embeddings(pipeline, prompt, strength) for strength in (0, None))
    assert not any(torch.allclose(plain[name], corrected[name]) for name in plain)
    with pytest.raises(ValueError, match="name fewer"):
        split_prompt(pipeline, devoid.parse("a street", [f"thing {n}" for n in range(20)]))


def test_other_objects_are_refused():
    with pytest.raises(ValueError, match="Stable Diffusion or SDXL"):
        corrected_embeddings("runwayml/stable-diffusion-v1-5", PROMPT)
