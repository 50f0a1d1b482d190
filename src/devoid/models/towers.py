"""Each family's networks as plain torch modules over transformers' own definitions."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor, nn

from devoid.models.checkpoint import Checkpoint
from devoid.models.downloading import ModelError
from devoid.models.spec import Framing, Spec, Tokens
from devoid.system import require


class Tower(nn.Module):
    """A function of one model, as a module that can be traced or moved to a GPU."""

    def __init__(self, model: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.function = model.eval().requires_grad_(False), function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


@dataclass
class Towers:
    """`image` takes uint8 pixels (1, side, side, 3) and `text` takes token ids."""

    spec: Spec
    image: Tower
    text: Tower
    table: nn.Embedding
    tokenizer: Any
    pool: Tower | None = None


def load_pretrained(kind: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """A transformers class from a checkpoint's own files, quietly and without running its code."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(
            checkpoint.path, local_files_only=True, trust_remote_code=False, **options
        )
    except ImportError as error:
        raise ImportError(
            f"model {checkpoint.name!r} needs more packages: "
            "run `pip install '.[vlm]'` in devoid's source folder"
        ) from error
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"model {checkpoint.name!r} does not load: {cause}") from error


def load_model(kind: Any, checkpoint: Checkpoint, dtype: str = "float32") -> Any:
    """A model with all its weights. transformers would fill any gaps with random numbers."""
    model, report = load_pretrained(kind, checkpoint, dtype=dtype, output_loading_info=True)
    if report["missing_keys"]:
        raise ModelError(f"model {checkpoint.name!r} lacks weights such as {min(report['missing_keys'])}")
    return model


def load_towers(checkpoint: Checkpoint) -> Towers:
    if checkpoint.architecture:
        return _open_clip(checkpoint)
    detects = checkpoint.family in ("owlvit", "owlv2")
    kind = transformers.AutoModelForZeroShotObjectDetection if detects else transformers.AutoModel
    model = load_model(kind, checkpoint)
    processor = load_pretrained(transformers.AutoProcessor, checkpoint, backend="pil")
    return (_owl if detects else _dual)(model, processor)


def scaled(pixels: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    channels = pixels.permute(0, 3, 1, 2).float() / 255
    return (channels - channels.new_tensor(mean)[:, None, None]) / channels.new_tensor(std)[:, None, None]


def _spec(model: Any, processor: Any, width: int) -> Spec:
    images, config = processor.image_processor, model.config
    fit: Any = "pad" if config.model_type == "owlv2" else "crop" if images.do_center_crop else "stretch"
    framing = Framing(config.vision_config.image_size, int(images.resample), fit)
    return Spec(framing, _tokens(processor.tokenizer, config.text_config.max_position_embeddings), width)


def _tokens(tokenizer: Any, length: int, pad: int | None = None) -> Tokens:
    word = tokenizer.encode("a", add_special_tokens=False)
    framed = tokenizer.encode("a")
    start = framed.index(word[0])
    punctuation = tokenizer.encode("a.", add_special_tokens=False) != word
    pad = tokenizer.pad_token_id if pad is None else pad
    return Tokens(length, framed[:start], framed[start + len(word) :], pad, punctuation)


def _dual(model: Any, processor: Any) -> Towers:
    """SigLIP, SigLIP 2 at a fixed size, and CLIP."""
    images = processor.image_processor
    head = getattr(model.vision_model, "head", None)

    def image(pixels: Tensor) -> tuple[Tensor, ...]:
        output = model.get_image_features(scaled(pixels, images.image_mean, images.image_std))
        return (output.pooler_output, output.last_hidden_state) if head else (output.pooler_output,)

    def pool(patches: Tensor, attention_bias: Tensor) -> tuple[Tensor]:
        # The model's own pooling head, with one probe a region, each seeing only that region's patches.
        assert head is not None
        probes = head.probe.expand(1, attention_bias.shape[0], -1)
        pooled = head.attention(probes, patches, patches, attn_mask=attention_bias, need_weights=False)[0]
        return (pooled + head.mlp(head.layernorm(pooled)),)

    width = model.config.vision_config.hidden_size if head else model.config.projection_dim
    return Towers(
        _spec(model, processor, width),
        Tower(model, image),
        Tower(model, lambda ids: model.get_text_features(ids).pooler_output),
        model.text_model.embeddings.token_embedding,
        processor.tokenizer,
        Tower(head, pool) if head else None,
    )


def _owl(model: Any, processor: Any) -> Towers:
    """OWL-ViT and OWLv2. A region's logit for a text is (cosine + shift) × scale."""
    images, head, base = processor.image_processor, model.class_head, getattr(model, model.config.model_type)

    def image(pixels: Tensor) -> tuple[Tensor, ...]:
        grid = model.image_embedder(scaled(pixels, images.image_mean, images.image_std))[0]
        features = grid.flatten(1, 2)
        # The box head's bias and sigmoid follow outside the graph, where they keep full precision.
        return (
            head.dense0(features),
            head.logit_shift(features),
            head.logit_scale(features),
            model.box_head(features),
        )

    return Towers(
        _spec(model, processor, head.dense0.out_features),
        Tower(model, image),
        Tower(model, lambda ids: base.text_projection(base.text_model(ids).pooler_output)),
        base.text_model.embeddings.token_embedding,
        processor.tokenizer,
    )


def _trained_with(open_clip: Any, checkpoint: Checkpoint, name: str, tag: str) -> dict[str, Any]:
    """The preprocessing and activation of one of open_clip's pretrained tags. A file does not hold them."""
    tags = open_clip.list_pretrained_tags_by_model(name)
    if tag and tag not in tags:
        raise ModelError(
            f"model {checkpoint.name!r}: {name} has no tag {tag!r}; choose from {', '.join(tags)}"
        )
    if tag := tag or next((each for each in tags if each in checkpoint.path.name.lower()), ""):
        return open_clip.get_pretrained_cfg(name, tag)
    keys = "mean", "std", "interpolation", "resize_mode"
    each = [{key: open_clip.get_pretrained_cfg(name, one)[key] for key in keys} for one in tags]
    if "openai" not in tags and any(own != each[0] for own in each):
        raise ModelError(f"model {checkpoint.name!r}: write {name}/TAG, with one of {', '.join(tags)}")
    return each[tags.index("openai") if "openai" in tags else 0] if tags else {}


def _open_clip(checkpoint: Checkpoint) -> Towers:
    open_clip = require("open_clip", "open-clip")
    name, _, tag = (checkpoint.architecture or "").partition("/")
    if name not in open_clip.list_models():
        raise ModelError(f"model {checkpoint.name!r}: open_clip has no architecture {name!r}; try ViT-B-32")
    if any(key.startswith("hf_") for key in open_clip.get_model_config(name)["text_cfg"]):
        raise ModelError(
            f"model {checkpoint.name!r}: name this architecture's transformers checkpoint instead"
        )
    trained = _trained_with(open_clip, checkpoint, name, tag)
    quick = bool(trained.get("quick_gelu"))
    model = open_clip.create_model(name, load_weights=False, pretrained_text=False, force_quick_gelu=quick)
    try:
        open_clip.load_checkpoint(model, str(checkpoint.path), weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, SafetensorError) as error:
        raise ModelError(f"model {checkpoint.name!r}: the file is not plain tensors of a {name}") from error
    simple, images = open_clip.get_tokenizer(name), model.visual.preprocess_cfg | trained
    tokenizer = transformers.CLIPTokenizer(
        vocab=simple.encoder,
        merges=list(simple.bpe_ranks),
        bos_token=simple.decoder[simple.sot_token_id],
        eos_token=(end := simple.decoder[simple.eot_token_id]),
        unk_token=end,
        pad_token=end,
    )
    fit: Any = "stretch" if images["resize_mode"] == "squash" else "crop"
    framing = Framing(
        int(torch.tensor(images["size"]).max()), 2 if images["interpolation"] == "bilinear" else 3, fit
    )
    width = open_clip.get_model_config(name)["embed_dim"]
    return Towers(
        Spec(framing, _tokens(tokenizer, simple.context_length, pad=0), width),
        Tower(model, lambda pixels: (model.encode_image(scaled(pixels, images["mean"], images["std"])),)),
        Tower(model, model.encode_text),
        getattr(model, "text", model).token_embedding,
        tokenizer,
    )
