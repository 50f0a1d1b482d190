"""The routes: read the arguments, call the library, return the result."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import APIKeyQuery, HTTPBearer
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from devoid.query import flip_part, parse
from devoid.system import printable
from devoid.web import answers, exports, results
from devoid.web.gallery import Gallery, Unknown
from devoid.web.guard import Guard
from devoid.web.indexer import Indexer
from devoid.web.page import Page
from devoid.web.results import Finder
from devoid.web.schema import (
    Asked,
    Example,
    Export,
    Item,
    Objects,
    Opened,
    Pile,
    Problem,
    Reading,
    Results,
    Search,
    Status,
)

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_CODES = {
    Unknown: 404,
    FileNotFoundError: 404,
    RequestValidationError: 400,
    ValueError: 400,
    ClientDisconnect: 400,
    OSError: 503,
    ImportError: 503,
}
Pixel = Annotated[float, Field(ge=0, le=1e6)]


def create_app(indexer: Indexer, token: str, port: int) -> ASGIApp:
    """The page and the API for the indexer's library, behind the guard."""
    app = FastAPI(
        title="devoid",
        summary="Find photos and objects from descriptions that say what is not there.",
        version=version("devoid"),
        docs_url=None,  # both viewers load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(_CODES, _problem),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    page = Page(token)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return HTMLResponse(page.html)

    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in page.files:
            raise Unknown("the page has no such file")
        content, media_type = page.files[name]
        return Response(content, media_type=media_type)

    app.include_router(_api(indexer))
    return Guard(app, token, port, page.policy)


def _api(indexer: Indexer) -> APIRouter:
    gallery = Gallery(indexer.library)
    finder = Finder(gallery)
    # These two only describe the token: the guard has checked it.
    schemes: list[Any] = [APIKeyQuery(name="token", auto_error=False), HTTPBearer(auto_error=False)]
    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(scheme) for scheme in schemes],
        responses={"default": {"model": Problem, "description": "What went wrong"}},
        generate_unique_id_function=lambda route: route.name,
    )

    @api.get("/status")
    async def status() -> Status:
        """How far indexing has come."""
        return indexer.status

    @api.post("/index")
    async def index(regions: bool = False) -> Status:
        """Look for new and changed files in the background. `regions` completes a fast index."""
        indexer.start(regions)
        return indexer.status

    @api.get("/reading")
    def reading(asked: Annotated[Asked, Query()]) -> Reading:
        """The wanted and unwanted parts of a query."""
        return results.reading(indexer.library.read(asked.typed()), asked.flip)

    @api.get("/flip")
    def flip(q: str, start: Annotated[int, Query(ge=0)], end: Annotated[int, Query(ge=0)]) -> Reading:
        """The query reworded, so that one part of its reading has the opposite polarity."""
        return results.reading(parse(flip_part(parse(q), (start, end))))

    @api.get("/search")
    def search(search: Annotated[Search, Query()]) -> Results:
        """The best photos first."""
        return finder.photos(search, search.top)

    @api.get("/objects")
    def objects(asked: Annotated[Objects, Query()]) -> Results:
        """The best objects first, each as an item with one box."""
        return finder.objects(asked.query(), asked.top, asked.refine)

    @api.get("/pile")
    def pile(asked: Annotated[Pile, Query()]) -> Results:
        """One of a filter's piles, the most doubtful photos first."""
        return finder.pile(asked, asked.top)

    @api.get("/suggestions")
    def suggestions(asked: Annotated[Asked, Query()]) -> list[str]:
        """The things that are most common in the results, for `without`."""
        return finder.suggestions(asked)

    @api.get("/photos/{id}")
    def photo(id: str, asked: Annotated[Opened, Query()]) -> Item:
        """Each concept's probability in one photo, and the boxes of wanted and unwanted things."""
        return finder.photo(id, asked, asked.refine)

    @api.get(
        "/photos/{id}/picture", response_class=Response, responses={200: {"content": {"image/jpeg": _BINARY}}}
    )
    def picture(
        id: str,
        size: Literal["small", "large"] = "small",
        time: Annotated[float | None, Query(ge=0, description="Of a video's frame.")] = None,
        crop: Annotated[tuple[Pixel, Pixel, Pixel, Pixel] | None, Query(description="x0, y0, x1, y1")] = None,
    ) -> Response:
        """An upright JPEG without metadata."""
        content = gallery.picture(id, size, time, crop)
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @api.post("/examples", openapi_extra={"requestBody": {"required": True, "content": {"image/*": _BINARY}}})
    async def example(request: Request) -> Example:
        """Upload a photo as the request's body, to search with `like`."""
        return Example(id=await run_in_threadpool(gallery.add_example, await request.body()))

    downloads = {media_type: _BINARY for _, media_type in exports.FILES.values()}

    @api.get("/export", response_class=Response, responses={200: {"content": downloads}})
    def export(export: Annotated[Export, Query()]) -> Response:
        """The results as a file."""
        name, media_type = exports.FILES[export.format]
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(exports.write(finder, export), media_type=media_type, headers=headers)

    answers.add_routes(api, gallery)
    return api


async def _problem(_: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        detail = "; ".join(f"{each['loc'][1]}: {each['msg']}" for each in error.errors())
    elif isinstance(error, FileNotFoundError):
        detail = "the file has been moved or deleted, or its drive is away"
    code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
    return JSONResponse({"detail": printable(detail)}, code)
