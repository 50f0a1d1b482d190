"""Negation for other people's tools: vector databases here, and the modules `diffusers` and `ray`."""

from devoid.integrations.encoder import Encoder, Ranking, rerank

__all__ = ["Encoder", "Ranking", "rerank"]
