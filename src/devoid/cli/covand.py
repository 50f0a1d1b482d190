"""`devoid covand`"""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from devoid import covand
from devoid.cli import notices, options
from devoid.covand import NOT_REACHED, Answerer, Endpoint, Usage, estimate, open_answerer
from devoid.library import Library
from devoid.system import counted, printable, progress_bar

_MODEL_OPTIONS = (
    click.option(
        "--model", metavar="NAME", help="A local model, or the endpoint's.  [default: SmolVLM-500M]"
    ),
    click.option("--url", help="An OpenAI-compatible endpoint, to which the photos will be sent."),
    click.option("--key-env", metavar="VARIABLE", help="The environment variable that holds its key."),
    click.option("--effort", metavar="LEVEL", help="Its reasoning_effort, such as none or low."),
    click.option("--workers", type=click.IntRange(1, 64), help="Requests at once.  [default: 4]"),
    click.option("--max-tokens", type=click.IntRange(1), help="Stop before this run uses more tokens."),
    click.option(
        "--max-cost", type=click.FloatRange(0), help="Stop before this run costs more; needs --prices."
    ),
    click.option(
        "--prices", type=click.FloatRange(0), nargs=2, metavar="IN OUT", help="Of a million tokens each way."
    ),
    click.option("--seed", type=int, default=0, show_default=True),
    options.as_json,
)
_split = click.option("--split", type=click.Choice(covand.SPLITS), help="[default: large, which is all]")


def _model_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_MODEL_OPTIONS):
        function = option(function)
    return function


@click.group("covand")
def command() -> None:
    """Build negation training data from photos."""


@command.command()
@click.argument("annotations", required=False)
@click.option("--images", metavar="DIR", required=True, help="The folder of photos.")
@click.option("--out", metavar="DIR", required=True, help="A new folder, or one to resume.")
@click.option(
    "--subject",
    "subjects",
    multiple=True,
    metavar="NOUN",
    help="A thing to find, without ANNOTATIONS. Repeatable.  [default: people, animals, vehicles, furniture]",
)
@click.option("--regions", type=click.IntRange(1), default=2, show_default=True, help="For each photo.")
@click.option("--pairs", type=click.IntRange(1, 3), default=3, show_default=True, help="At most, a region.")
@click.option("--dry-run", is_flag=True, help="Estimate the work, and send and caption nothing.")
@_model_options
def build(
    annotations: str | None,
    images: str,
    out: str,
    subjects: tuple[str, ...],
    regions: int,
    pairs: int,
    dry_run: bool,
    seed: int,
    as_json: bool,
    **model: Any,
) -> None:
    """Write true and false negated captions for the boxes in ANNOTATIONS.

    ANNOTATIONS is a COCO .json file, or a folder of Flickr30k Entities, VOC or YOLO labels. Without it,
    the photos are indexed, and devoid finds the boxes itself.
    """
    if annotations is None:
        library = Library(images)
        notices.update(library, fast=False)
        plan = covand.Plan.found(library, subjects, regions, seed)
    elif subjects:
        raise click.UsageError("--subject finds boxes, and ANNOTATIONS has them already; give one of the two")
    else:
        plan = covand.Plan.of(annotations, images, regions, seed)
    if dry_run:
        _estimate(plan, pairs, as_json, model)
        return
    answerer = _answerer(**model)
    try:
        with progress_bar("Captioning", "region") as progress:
            report = covand.build(plan, out, answerer, pairs, progress)
    finally:
        spent = _spent(answerer)
    kept = report.regions - report.dropped.total()
    lines = [f"{report.pairs:,} pairs from {kept:,} of {report.regions:,} regions, in {out}"]
    lines += [f"{count:>7,} dropped: {cause}" for cause, count in report.dropped.most_common()]
    _show(vars(report) | spent, lines, as_json)
    if report.dropped[NOT_REACHED]:
        raise click.ClickException(f"{NOT_REACHED}; the same command goes on from here, with a fresh cap")
    if not report.pairs:
        cause = report.dropped.most_common(1)[0][0]
        raise click.ClickException(f"no pair was made (mostly: {cause}); try a more capable model")


@command.command()
@click.argument("folder")
@_split
@click.option("--plot", metavar="FILE", help="Draw the cues into a new .png, .svg or .pdf file.")
@options.as_json
def stats(folder: str, split: str | None, plot: str | None, as_json: bool) -> None:
    """Count the negation words and the kinds of cue in a data set."""
    figures = covand.Statistics.of(covand.read_pairs(folder, split))
    if plot:
        figures.plot(Path(plot))
    _show(asdict(figures), figures.lines(), as_json)


@command.command()
@click.argument("folder")
def export(folder: str) -> None:
    """Write the OVDEval and ODVG files and the card again, after pairs.jsonl was edited."""
    covand.write_exports(folder)


@command.command()
@click.argument("folder")
@click.option(
    "--sample", type=click.IntRange(1, 5000), default=100, show_default=True, help="Pairs to judge."
)
@_model_options
def audit(folder: str, sample: int, seed: int, as_json: bool, **model: Any) -> None:
    """Have a second model judge some pairs, and write a page on which to settle its disagreements."""
    judge = _answerer(**model)
    try:
        with progress_bar("Judging", "pair") as progress:
            result = covand.audit(folder, judge, sample, seed, progress)
    finally:
        spent = _spent(judge)
    unanswered = sum(verdict.present is None for verdict in result.verdicts)
    disagreed = sum(not verdict.agrees for verdict in result.verdicts) - unanswered
    lines = [
        f"{judge.name} disagrees with {disagreed:,} of {len(result.verdicts):,} captions"
        + (f", and gave no answer for {unanswered:,}." if unanswered else "."),
        *["It also labelled them, so the page shows every caption; --model names another."]
        * (not result.independent),
        f"Settle them in {result.page}",
    ]
    row = {"judge": judge.name, "independent": result.independent, "pairs": result.pairs}
    row |= {"disagreed": disagreed, "unanswered": unanswered, "page": str(result.page)}
    _show(row | spent, lines, as_json)


def _answerer(
    model: str | None, url: str | None, key_env: str | None, effort: str | None, **limits: Any
) -> Answerer:
    given = {name: value for name, value in limits.items() if value is not None}
    if url is None:
        if given:
            raise click.UsageError(f"--{min(given).replace('_', '-')} is for an endpoint; add --url")
        return open_answerer(model or covand.LOCAL_MODEL, None, key_env, effort)
    if "max_cost" in given and not any(given.get("prices", ())):
        raise click.UsageError("--max-cost needs --prices IN OUT, the prices of a million tokens")
    endpoint = Endpoint(url, model, key_env, given.pop("workers", 4), Usage(**given), effort)
    notices.notice(str(endpoint.notice))
    return endpoint


def _estimate(plan: covand.Plan, pairs: int, as_json: bool, model: dict[str, Any]) -> None:
    row: dict[str, Any] = {"photos": len(plan.scenes), "regions": len(plan.regions)}
    lines = [
        f"{row['regions']:,} regions in {row['photos']:,} photos: up to {pairs * row['regions']:,} pairs."
    ]
    if model["url"]:
        row |= estimate(plan.regions, pairs)
        lines.append(
            f"About {row['requests']:,} requests (at most {row['most_requests']:,}), with "
            f"{row['input_tokens']:,} input and {row['output_tokens']:,} output tokens."
        )
        if model["prices"]:
            row["cost"] = Usage(prices=model["prices"]).price(row["input_tokens"], row["output_tokens"])
            lines.append(f"They would cost about {row['cost']:,.2f}.")
    _show(row, lines, as_json)


def _spent(answerer: Answerer) -> dict[str, Any]:
    """Say what was spent, even when the run ends early."""
    if not isinstance(answerer, Endpoint):
        return {}
    usage = answerer.usage
    cost = f", costing {usage.cost:,.4f}" if any(usage.prices) else ""
    tokens = f"{usage.input_tokens:,} input and {usage.output_tokens:,} output tokens"
    notices.notice(f"{counted(usage.requests, 'request')}, with {tokens}{cost}.")
    spent: dict[str, Any] = {n: getattr(usage, n) for n in ("requests", "input_tokens", "output_tokens")}
    return spent | ({"cost": usage.cost} if cost else {})


def _show(row: dict[str, Any], lines: list[str], as_json: bool) -> None:
    click.echo(json.dumps(row) if as_json else "\n".join(map(printable, lines)))
