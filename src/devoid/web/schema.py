"""What the API takes and returns."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from devoid.query import Query, Role, flipped, parse

MAX_TOP = 10_000
Corners = tuple[float, float, float, float]
Refined = Annotated[int, Field(ge=0, le=100, description="How many of the leading photos get a closer look.")]


class Asked(BaseModel):
    q: str = Field(
        default="", description="A description. With neither `q` nor `like`, files are in path order."
    )
    without: list[str] = Field(default=[], max_length=50, description="More things that are unwanted.")
    flip: list[Annotated[int, Field(ge=0)]] = Field(
        default=[], max_length=200, description="The numbers of the chips that go to the other side."
    )

    def typed(self) -> Query:
        return parse(self.q, self.without)

    def query(self) -> Query:
        return flipped(self.typed(), self.flip)

    @property
    def is_empty(self) -> bool:
        return not self.q.strip() and not self.without


class Objects(Asked):
    top: int = Field(default=60, ge=1, le=MAX_TOP)
    refine: Refined = 0


class Opened(Asked):
    refine: bool = False


class Pile(Asked):
    pile: Literal["keep", "unsure", "drop"] = "unsure"
    top: int = Field(default=60, ge=1, le=MAX_TOP)


class Settled(Asked):
    id: str
    keep: bool


class Search(Asked):
    method: Literal["logic", "correct", "plain"] = "logic"
    like: str | None = Field(
        default=None, description="The id of an indexed photo or of an uploaded example."
    )
    like_time: float | None = Field(default=None, ge=0, description="The frame of `like`, if it is a clip.")
    all: bool = Field(default=False, description="List the best photos even if they do not match.")
    top: int = Field(default=60, ge=1, le=MAX_TOP)


class Export(Search):
    format: Literal["paths", "csv", "coco", "report"]
    view: Literal["photos", "objects", "filter"] = "photos"
    pile: Literal["keep", "unsure", "drop"] = "keep"
    refine: Refined = 0
    top: int | None = Field(default=None, ge=1, description="Every result, if left out.")  # type: ignore[assignment]


class Problem(BaseModel):
    detail: str = Field(description="One line with the cause and the next step.")


class Part(BaseModel):
    """A piece of the query. The pieces add up to the whole text; offsets count Unicode code points."""

    text: str
    role: Role | None
    start: int
    end: int


class Chip(BaseModel):
    """A part of the query's meaning. Its place in the list is its number for `flip`."""

    text: str
    wanted: bool
    kind: str = Field(description="Such as thing, style, date or place.")
    added: bool = Field(description="It came from `without`.")


class Reading(BaseModel):
    text: str
    description: str
    notes: list[str] = Field(description="How foreign or mistyped words were taken.")
    wanted: list[str]
    unwanted: list[str]
    parts: list[Part]
    chips: list[Chip]


class Reason(BaseModel):
    name: str
    wanted: bool
    probability: float
    seen: str | None = Field(description="The kind that was seen, for a category.")


class Box(BaseModel):
    name: str
    wanted: bool
    xyxy: tuple[float, ...] = Field(
        min_length=4, max_length=4, description="Pixels of the upright, full-size photo."
    )
    probability: float | None = Field(description="Null if the models are uncalibrated.")
    time: float | None = Field(description="Of the frame, in a video.")


class Item(BaseModel):
    """A photo, or one object in it."""

    id: str = Field(description="Valid until the server stops.")
    name: str = Field(description="For display: the place inside the folder.")
    width: int
    height: int
    time: float | None = Field(default=None, description="Seconds to a video's best frame.")
    taken: str | None = Field(default=None, description="When, in ISO format.")
    place: str | None = Field(default=None, description="Where: town and country.")
    away: bool = Field(default=False, description="The file cannot be reached now.")
    changed: bool = Field(default=False, description="Edited since it was indexed, so it has no boxes.")
    copies: list[str] = Field(default=[], description="The names of the same shot's other files.")
    answered: bool = Field(default=False, description="A person gave the verdict.")
    doubt: str | None = Field(default=None, description="In a pile: the reason that speaks most against it.")
    subjects: int | None = Field(
        default=None, description="In an open photo: all its subjects, fitting or not."
    )
    closer: bool = Field(default=False, description="Among the leading objects, whose photos were opened.")
    score: float | None = None
    fits: bool | None = Field(
        default=None, description="Whether `logic` takes it for a match; null if unknown."
    )
    verdict: Literal["yes", "no", "unsure"] = Field(
        default="unsure", description="What a filter would label."
    )
    reasons: list[Reason] = Field(default=[], description="Empty if the models are uncalibrated.")
    boxes: list[Box] = []


class Results(BaseModel):
    items: list[Item]
    more: bool = Field(description="A larger `top` would list more.")
    searched: int = Field(description="How many files were indexed at the time.")
    cutoff: bool = Field(description="Only matches are listed, not the whole folder in order.")
    lacking: dict[str, int] = Field(
        default={}, description="Files left out for want of a date, place or camera."
    )
    without_regions: int = Field(default=0, description="Files that objects could not be looked for in.")
    piles: dict[str, int] = Field(default={}, description="In a filter: each pile's size.")


class Taught(BaseModel):
    concept: str
    there: int
    absent: int


class Answers(BaseModel):
    """A person's answers about this folder's photos, and what all answers have taught."""

    count: int
    taught: list[Taught]
    given: list[str] = Field(default=[], description="The ids of those just stored, for withdrawing them.")


class Example(BaseModel):
    id: str


class Skipped(BaseModel):
    name: str
    cause: str


class Status(BaseModel):
    folder: str
    phase: Literal["preparing", "downloading", "indexing", "ready", "failed"] = "preparing"
    done: int = Field(default=0, description="Files read by this update, or bytes downloaded.")
    total: int = Field(default=0, description="Files that this update has to read.")
    seconds_left: float | None = None
    indexed: int = Field(default=0, description="Files in the index before or after this update.")
    calibrated: bool | None = Field(default=None, description="Null while nothing is indexed.")
    away: bool = Field(default=False, description="The folder is unreachable or empty.")
    path: str = Field(default="", description="The folder in full.")
    left_out: str = Field(default="", description="What the folder holds and no answer covers.")
    changes: str | None = Field(default=None, description="What the last update that was asked for found.")
    skipped_count: int = 0
    skipped: list[Skipped] = Field(default=[], description="The first hundred.")
    error: str | None = None
    max_upload: int = Field(description="Bytes.")
