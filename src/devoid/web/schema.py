"""What the API takes and returns."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from devoid.query import Role

MAX_TOP = 10_000
Corners = tuple[float, float, float, float]
Refined = Annotated[int, Field(ge=0, le=100, description="How many of the leading photos get a closer look.")]


class Search(BaseModel):
    q: str = Field(
        default="", description="A description. With neither `q` nor `like`, files are in path order."
    )
    method: Literal["logic", "correct", "plain"] = "logic"
    like: str | None = Field(
        default=None, description="The id of an indexed photo or of an uploaded example."
    )
    all: bool = Field(default=False, description="List the best photos even if they do not match.")
    top: int = Field(default=60, ge=1, le=MAX_TOP)


class Export(Search):
    format: Literal["paths", "csv", "coco"]
    view: Literal["photos", "objects"] = "photos"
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


class Reading(BaseModel):
    text: str
    description: str
    notes: list[str] = Field(description="How foreign or mistyped words were taken.")
    wanted: list[str]
    unwanted: list[str]
    parts: list[Part]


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


class Example(BaseModel):
    id: str


class Skipped(BaseModel):
    name: str
    cause: str


class Status(BaseModel):
    folder: str
    phase: Literal["preparing", "indexing", "ready", "failed"] = "preparing"
    done: int = Field(default=0, description="Files read by this update.")
    total: int = Field(default=0, description="Files that this update has to read.")
    seconds_left: float | None = None
    indexed: int = Field(default=0, description="Files in the index before or after this update.")
    calibrated: bool | None = Field(default=None, description="Null while nothing is indexed.")
    away: bool = Field(default=False, description="The folder is unreachable or empty.")
    skipped_count: int = 0
    skipped: list[Skipped] = Field(default=[], description="The first hundred.")
    error: str | None = None
    max_upload: int = Field(description="Bytes.")
