"""Tiny random text models, with one token for each letter."""

import string

import pytest


@pytest.fixture(scope="session")
def clip_tokenizer():
    from transformers import CLIPTokenizer

    letters = string.ascii_lowercase + string.digits + string.punctuation
    names = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    return CLIPTokenizer(vocab={name: i for i, name in enumerate(names)}, merges=[], model_max_length=77)


@pytest.fixture(scope="session")
def tower():
    return {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}


@pytest.fixture(scope="session")
def text_tower(tower, clip_tokenizer):
    ids = {f"{name}_token_id": getattr(clip_tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")}
    return tower | ids | {"vocab_size": len(clip_tokenizer), "max_position_embeddings": 77}
