"""`devoid search`"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

import click

from devoid.cli import notices, options, terminal
from devoid.library import Library, Match
from devoid.media import MediaError, Photo, contact_sheet, read_frame, read_photo, save_picture
from devoid.query import Query, QueryError, leaves, parse
from devoid.system import counted, in_parallel, printable, require

MOST_ON_A_SHEET = 400
_MOST_COPIES_NAMED = 3


@click.command("search", cls=terminal.QueryCommand)
@click.argument("query", required=False, metavar="QUERY")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, shell_complete=terminal.complete_folder)
@click.option(
    "--top", type=click.IntRange(1), default=20, show_default=True, help="The most results to list."
)
@options.unwanted
@options.facts
@options.method
@click.option(
    "--like", metavar="PHOTO", type=click.Path(exists=True, dir_okay=False), help="An example photo."
)
@click.option(
    "--queries",
    metavar="FILE",
    type=click.File(encoding="utf-8-sig"),
    help="One query a line, in place of QUERY. - is standard input.",
)
@click.option(
    "--samples", is_flag=True, help="Search the photos that scikit-image ships, in place of FOLDER."
)
@click.option(
    "--all", "everything", is_flag=True, help="After the matches, list the nearest photos that do not match."
)
@click.option("--refine", is_flag=True, help="Take a closer look at the leading results.")
@click.option(
    "--shortlist/--no-shortlist",
    default=None,
    help="Score the most promising files until the best are settled, or score all.  [default: shortlist]",
)
@click.option("--copies", is_flag=True, help="List each file of a shot on its own.")
@options.fast
@options.no_index
@options.exclude
@options.model
@options.detector
@options.as_json
@click.option("-0", "--null", is_flag=True, help="Print only paths, each ended by NUL, for xargs -0.")
@click.option("--sheet", type=click.Path(dir_okay=False), help="Save the results as one picture.")
@click.option("--no-preview", is_flag=True, help="Show no pictures in the terminal.")
def command(
    query: str | None,
    folders: tuple[str, ...],
    top: int,
    unwanted: tuple[str, ...],
    method: str,
    like: str | None,
    queries: TextIO | None,
    samples: bool,
    everything: bool,
    refine: bool,
    shortlist: bool | None,
    copies: bool,
    fast: bool,
    no_index: bool,
    exclude: tuple[str, ...] | None,
    model: str | None,
    detector: str | None,
    as_json: bool,
    null: bool,
    sheet: str | None,
    no_preview: bool,
    **facts: str | None,
) -> None:
    """Find the photos in the FOLDERs that fit QUERY, indexing first where needed.

    Exits with 0 if a photo is listed, 1 if none is, and 2 on an error.
    """
    if null and as_json:
        raise ValueError("-0 and --json are two forms of output; give one of them")
    asked: Sequence[Query | None]
    if queries:
        if query is not None and folders and not Path(query).expanduser().is_dir():
            raise ValueError("--queries takes the place of QUERY; give only folders with it")
        asked, folders = (
            _read_queries(queries, unwanted, facts),
            (*([] if query is None else [query]), *folders),
        )
    else:
        text = query or ""
        asked = [
            None
            if like and not text.strip() and not unwanted and not any(facts.values())
            else parse(text, unwanted, **facts)
        ]
    if samples:
        if folders:
            raise ValueError("--samples takes the place of FOLDER; give only one of them")
        folders = (require("skimage.data", "samples").__path__[0],)
        exclude = exclude or ("*.tif", "*.gif")  # test patterns of a few pixels
    library = Library(folders or ".", model, detector, exclude)
    if not no_index:
        notices.update(library, fast)
    notices.caveats(library, method, updated=not no_index)

    protocol = None if no_preview else terminal.picture_protocol()
    typed = partial(_as_typed, folders=folders or ["."])
    listed: list[tuple[Match, str]] = []
    for parsed in asked:
        title = parsed.text if queries and parsed else ""
        if title and not (null or as_json):
            click.echo(f"# {printable(title)}")
        if parsed:
            notices.notice(
                "Read as typed" if method == "plain" else f"Read as {library.read(parsed).describe()}"
            )
            if method == "logic":
                notices.lacking(library, parsed)
        matches = [
            replace(match, path=typed(match.path), copies=tuple(map(typed, match.copies)))
            for match in library.search(
                parsed or "",
                top,
                method,
                like=like,
                cutoff=not everything,
                refine=refine,
                shortlist=shortlist,
                copies=copies,
            )
        ]
        listed += [(match, title) for match in matches]
        if not matches:
            notices.notice("No photo matches. --all lists the nearest ones.")
        elif as_json:
            for match in matches:
                click.echo(json.dumps(_row(match, parsed) | ({"query": title} if title else {})))
        elif not null:
            _list(matches, protocol)
    if null:  # a photo that fits two queries cannot be moved twice
        paths = dict.fromkeys(terminal.as_argument(match.path) for match, _ in listed)
        click.echo(b"".join(os.fsencode(path) + b"\0" for path in paths), nl=False)
    if sheet and listed:
        _save_sheet(listed, sheet)
    if not samples:
        notices.closing(library.left_out())
    if not listed:
        sys.exit(1)


def _read_queries(file: TextIO, unwanted: Sequence[str], facts: dict[str, str | None]) -> list[Query]:
    queries = []
    try:
        for number, line in enumerate(file, 1):  # noqa: B007
            if line.strip():
                queries.append(parse(line.strip(), unwanted, **facts))
    except UnicodeDecodeError as error:
        raise ValueError(f"{file.name}: this is not UTF-8 text; save it again as UTF-8") from error
    except QueryError as error:
        raise ValueError(f"{file.name}, line {number}: {error}") from error
    if not queries:
        raise ValueError(f"{file.name}: no queries in this file; write one on each line")
    return queries


def _as_typed(path: Path, folders: Sequence[str]) -> Path:
    """The path from the folder that holds it, as that was typed."""
    typed = (Path(folder).expanduser() for folder in folders)
    return next(top / path.relative_to(top.resolve()) for top in typed if path.is_relative_to(top.resolve()))


def _row(match: Match, query: Query | None) -> dict[str, object]:
    """A row may be passed on, so it names a place only if the query did."""
    row = {name: getattr(match, name) for name in ("score", "reasons", "time", "away", "verdict", "taken")}
    row |= {"copies": [*map(terminal.as_argument, match.copies)], "changed": match.changed}
    facts = [getattr(leaf, "fact", None) for leaf, _ in leaves(query.tree)] if query else []
    if any(fact and fact.kind == "place" for fact in facts):
        row["place"] = match.place
    seen = {reason.name: reason.seen for reason in match.reasons.details if reason.seen}
    return {"path": terminal.as_argument(match.path), **row, "seen": seen}


def _list(matches: Sequence[Match], protocol: str | None) -> None:
    previews = _small_copies(matches) if protocol else iter(())
    for match in matches:
        known = ", ".join(filter(None, [match.taken and match.taken[:10], match.place]))
        line = _why(match) + f"  ({known})" * bool(known)
        if match.copies:
            names = [*map(str, match.copies[:_MOST_COPIES_NAMED])]
            more = len(match.copies) - len(names)
            line += f"  (also {', '.join(names)}{f' and {more:,} more' * (more > 0)})"
        click.echo(f"{terminal.link(match.path)}{terminal.moment(match.time)}  {printable(line)}")
        if protocol and (photo := next(previews)):
            click.echo(terminal.inline_picture(photo, protocol))


def _why(match: Match) -> str:
    notes = {"away": match.away, "changed since it was indexed": match.changed, "your answer": match.answered}
    return (str(match.reasons) or f"{match.score:.3f}") + "".join(
        f" ({note})" for note in notes if notes[note]
    )


def _small_copies(matches: Sequence[Match]) -> Iterator[Photo | None]:
    """Each photo, or a clip's best moment, or None where the file cannot be read now."""

    def read(match: Match) -> Photo | None:
        try:
            if match.time is not None:
                return read_frame(match.path, match.time, terminal.PREVIEW_SIDE)
            return read_photo(match.path, terminal.PREVIEW_SIDE)
        except (MediaError, OSError):
            return None

    return in_parallel(read, matches)


def _save_sheet(listed: Sequence[tuple[Match, str]], file: str) -> None:
    shown = listed[:MOST_ON_A_SHEET]
    photos, captions = [], []
    for (match, title), photo in zip(shown, _small_copies([match for match, _ in shown]), strict=True):
        if photo:
            photos.append(photo)
            name = printable(match.path.name) + terminal.moment(match.time)
            captions.append(f"{name}\n{title + ': ' if title else ''}{_why(match)}")
    save_picture(contact_sheet(photos, captions), file)
    notices.notice(f"Saved {len(photos):,} of {counted(len(listed), 'result')} in {file}")
