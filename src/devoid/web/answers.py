"""The routes for a person's own verdicts."""

import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from devoid.datasets import write_rows
from devoid.library import Review, reset, taught, withdraw
from devoid.web.gallery import Gallery
from devoid.web.schema import Answers, Settled, Taught


def add_routes(api: APIRouter, gallery: Gallery) -> None:
    library = gallery.library

    @api.get("/answers")
    def answers() -> Answers:
        """How many answers there are about this folder's photos, and what answers have taught."""
        return Answers(count=len(library.answers()), taught=[Taught(**each._asdict()) for each in taught()])

    @api.post("/answers")
    def answer(settled: Annotated[Settled, Query()]) -> Answers:
        """Keep or drop one photo for a query. That outranks the models, and teaches them."""
        entry = gallery.entry(settled.id)
        if [file.content for file in library.files([entry.path])] != [entry.content]:
            raise ValueError("this photo has changed since it was shown; search again")
        given = library.answer(settled.query(), [entry.path], settled.keep)
        return answers().model_copy(update={"given": [review.id for review in given]})

    @api.delete("/answers")
    def withdraw_answers(id: Annotated[list[str], Query()]) -> Answers:
        """Take answers back, by the ids that storing them gave."""
        withdraw(id)
        return answers()

    @api.delete("/taught")
    def reset_taught(concept: str) -> Answers:
        """Forget what a concept was taught. The answers still stand."""
        reset([concept])
        return answers()

    @api.get("/answers.csv", response_class=Response)
    def export_answers() -> Response:
        """The answers about this folder's photos, as a table."""
        write_rows(map(Review.row, library.answers()), file := io.BytesIO(), "csv", lambda _: Review.COLUMNS)
        headers = {"Content-Disposition": 'attachment; filename="devoid-answers.csv"'}
        return Response(file.getvalue(), media_type="text/csv", headers=headers)
