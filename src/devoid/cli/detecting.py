"""The options of every command that runs a detector."""

from collections.abc import Callable
from typing import Any

import click

from devoid.cli import options
from devoid.cli.notices import notice
from devoid.detection import Detector, Verifier

_OPTIONS = (
    options.model,
    click.option(
        "--detector",
        metavar="NAME",
        help="OWL-ViT, OWLv2, Grounding DINO, MM Grounding DINO or Qwen2.5-VL: a hub name or a folder."
        "  [default: OWL-ViT B/32]",
    ),
    click.option("--adapter", type=click.Path(exists=True), help="An adapter from `devoid train`."),
    click.option("--verify", metavar="MODEL", help="Have a vision-language model check each box."),
    click.option(
        "--verify-url", metavar="URL", help="Send the photos to this OpenAI-compatible endpoint to verify."
    ),
    click.option("--verify-key-env", metavar="NAME", help="The variable that holds the endpoint's key."),
    click.option(
        "--verify-effort", metavar="LEVEL", help="The endpoint's reasoning_effort, such as none or low."
    ),
    click.option(
        "--verify-mode",
        type=click.Choice(["crop", "coordinates"]),
        help="Show the verifier each crop, or the whole photo with coordinates.  [default: crop]",
    ),
)


def detector_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `make_detector` takes, but for its method."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def make_detector(
    method: str = "logic",
    model: str | None = None,
    detector: str | None = None,
    adapter: str | None = None,
    verify: str | None = None,
    verify_url: str | None = None,
    verify_key_env: str | None = None,
    verify_mode: str | None = None,
    verify_effort: str | None = None,
) -> Detector:
    """The detector that the options describe. With a verifier, say where photos will go."""
    verifier = None
    if verify:
        verifier = Verifier(verify, verify_url, verify_key_env, verify_mode or "crop", verify_effort)
        if verifier.notice:
            notice(verifier.notice)
    elif verify_url or verify_key_env or verify_mode or verify_effort:
        raise ValueError("the --verify-* options need a model to verify with; add --verify MODEL")
    return Detector(method, model, detector, adapter, verifier)
