"""Tiny random checkpoints of each model family. Each builder saves one into a folder and returns its name."""

import json
import string

import torch
import transformers as tf
from tokenizers.pre_tokenizers import ByteLevel

WORDS = ("a", "the", "not", "no", "with", "without", "and", "is", "that", "photo", "of")
WORDS += ("person", "man", "cat", "dog", "hat", "helmet", "red", "wearing", "sitting")
_BYTES = sorted(ByteLevel.alphabet())
_LAYERS = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for c in m.content %}{% if c.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>"
    "{% else %}{{ c.text }}{% endif %}{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _saved(folder, kind, config, processor):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind(config)
        # Some heads start at zero or far from it, which would make every box and logit alike.
        with torch.no_grad():
            for name, weight in model.named_parameters():
                if weight.ndim == 2 and any(part in name for part in ("_head.", "bbox_embed")):
                    weight.normal_(std=0.5 * weight.shape[1] ** -0.5)
                elif "_head." in name:
                    weight.normal_(std=0.1)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def grounding_dino(folder, kind=tf.GroundingDinoForObjectDetection, decoder_layers=2):
    # The model knows its delimiters by BERT's own ids.
    fixed = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: ".", 1029: "?"}
    letters = string.ascii_lowercase + string.digits
    pieces = dict.fromkeys([*WORDS, *letters, *",-'", *(f"##{letter}" for letter in letters)])
    names = dict(enumerate(pieces, 200)) | fixed
    tokenizer = tf.BertTokenizer(vocab={names.get(id_, f"[unused{id_}]"): id_ for id_ in range(1030)})
    config = kind.config_class(
        backbone_config=tf.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4]
        ),
        text_config=tf.BertConfig(vocab_size=1030, **_LAYERS),
        d_model=64,
        num_queries=20,
        encoder_layers=1,
        decoder_layers=decoder_layers,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
    )
    images = tf.GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    return _saved(folder, kind, config, tf.GroundingDinoProcessor(images, tokenizer))


def mm_grounding_dino(folder):
    return grounding_dino(folder, tf.MMGroundingDinoForObjectDetection)


def qwen(folder, layers=2):
    controls = ["im_start", "im_end", "vision_start", "vision_end", "image_pad", "video_pad"]
    tokens = [*_BYTES, "<|endoftext|>", *(f"<|{name}|>" for name in controls)]
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    tokenizer = tf.Qwen2Tokenizer(
        vocab=vocab, merges=[], eos_token="<|im_end|>", extra_special_tokens=tokens[-len(controls) :]
    )
    config = tf.Qwen2_5_VLConfig(
        text_config=_LAYERS
        | {
            "num_hidden_layers": layers,
            "num_key_value_heads": 1,
            "vocab_size": len(vocab),
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]},
            "bos_token_id": vocab["<|endoftext|>"],
            "pad_token_id": vocab["<|endoftext|>"],
            "eos_token_id": vocab["<|im_end|>"],
        },
        vision_config={
            "depth": 1,
            "num_heads": 2,
            "fullatt_block_indexes": [0],
            **dict.fromkeys(["hidden_size", "intermediate_size", "out_hidden_size"], 32),
        },
        image_token_id=vocab["<|image_pad|>"],
        video_token_id=vocab["<|video_pad|>"],
        vision_start_token_id=vocab["<|vision_start|>"],
        vision_end_token_id=vocab["<|vision_end|>"],
    )
    images = tf.Qwen2VLImageProcessor(size={"shortest_edge": 56 * 56, "longest_edge": 16 * 28 * 28})
    processor = tf.Qwen2_5_VLProcessor(images, tokenizer, tf.Qwen2VLVideoProcessor(), chat_template=_CHAT)
    return _saved(folder, tf.Qwen2_5_VLForConditionalGeneration, config, processor)


def _clip_parts(length, side, **special):
    merges = [
        (word[:n], word[n] + "</w>" * (n == len(word) - 1)) for word in WORDS for n in range(1, len(word))
    ]
    tokens = [*_BYTES, *(f"{byte}</w>" for byte in _BYTES), *map("".join, merges)]
    tokens = dict.fromkeys([*tokens, "<|startoftext|>", "<|endoftext|>"])
    tokenizer = tf.CLIPTokenizer(
        vocab={token: id_ for id_, token in enumerate(tokens)},
        merges=list(dict.fromkeys(merges)),
        model_max_length=length,
        **special,
    )
    text = {"vocab_size": len(tokens), "max_position_embeddings": length}
    text |= {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    vision = {"image_size": side, "patch_size": 16}
    return tokenizer, {"text_config": _LAYERS | text, "vision_config": _LAYERS | vision, "projection_dim": 32}


def clip(folder):
    tokenizer, config = _clip_parts(77, 64)
    images = tf.CLIPImageProcessor(size={"shortest_edge": 64}, crop_size={"height": 64, "width": 64})
    return _saved(folder, tf.CLIPModel, tf.CLIPConfig(**config), tf.CLIPProcessor(images, tokenizer))


def owlvit(folder):
    tokenizer, config = _clip_parts(16, 96, pad_token="!")
    processor = tf.OwlViTProcessor(tf.OwlViTImageProcessor(size={"height": 96, "width": 96}), tokenizer)
    return _saved(folder, tf.OwlViTForObjectDetection, tf.OwlViTConfig(**config), processor)


def owlv2(folder):
    tokenizer, config = _clip_parts(16, 96, pad_token="!")
    processor = tf.Owlv2Processor(tf.Owlv2ImageProcessor(size={"height": 96, "width": 96}), tokenizer)
    return _saved(folder, tf.Owlv2ForObjectDetection, tf.Owlv2Config(**config), processor)


def open_clip(folder):
    """The architecture `tiny` is known to this process alone, so export it here and not in a subprocess."""
    import open_clip

    config = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 64, "layers": 2, "width": 32, "head_width": 16, "patch_size": 16},
        "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 2},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tiny.json").write_text(json.dumps(config))
    open_clip.add_model_config(folder / "tiny.json")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        torch.save({"state_dict": open_clip.create_model("tiny").state_dict()}, folder / "tiny.pt")
    return f"open_clip:tiny:{folder / 'tiny.pt'}"
