"""The HTTP API of the list of reviews, and of uploads."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints

from mucosa.viewer.review.contents import Conflict
from mucosa.viewer.review.library import Library
from mucosa.viewer.review.review import Review
from mucosa.viewer.review.uploads import MAX_FILES, Offered, Upload, check_room

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]

routes = APIRouter(prefix="/api/reviews")


class NewReview(BaseModel):
    task: Literal["segment", "score"] = "segment"
    name: Name
    bytes: int = Field(0, ge=0, description="The size of all its files, so that too much is refused at once.")


async def _library(request: Request) -> Library:
    return request.app.state.library


TheLibrary = Annotated[Library, Depends(_library)]


async def _review(review_id: str, library: TheLibrary) -> Review:
    if review_id not in library.reviews:
        raise HTTPException(404, "No such review.")
    return library.reviews[review_id]


TheReview = Annotated[Review, Depends(_review)]


async def _upload(review: TheReview, request: Request) -> Upload:
    if not review.can_upload:
        raise Conflict("This review takes no more files.")
    uploads = request.app.state.uploads
    if review not in uploads:
        uploads[review] = Upload(review.upload, request.app.state.upload_limit_bytes)
    return uploads[review]


Arriving = Annotated[Upload, Depends(_upload)]


@routes.get("")
def list_reviews(library: TheLibrary) -> dict[str, Any]:
    """Newest first."""
    reviews = sorted(library.reviews.copy().values(), key=lambda review: review.record.created, reverse=True)
    return {"reviews": [review.to_json() for review in reviews]}


@routes.post("", status_code=201)
def create(new: NewReview, library: TheLibrary, request: Request) -> dict[str, Any]:
    check_room(library.folder, new.bytes, request.app.state.upload_limit_bytes)
    return library.create(new.task, new.name, new.bytes).to_json()


@routes.post("/{review_id}/plan")
def plan(
    review: TheReview, files: Arriving, offered: Annotated[list[Offered], Body(max_length=MAX_FILES)]
) -> dict[str, Any]:
    """For a list of [name, size, modified]: the `offsets` to go on from, null for a file that is whole."""
    return files.plan(offered, review.record.bytes)


@routes.put("/{review_id}/upload", status_code=204)
async def upload(
    files: Arriving,
    name: str,
    request: Request,
    size: NonNegativeInt | None = None,
    offset: NonNegativeInt = 0,
    modified: Annotated[int, Query(description="As in the plan.")] = 0,
) -> None:
    """The body is one file or, given its `size`, a piece of it. `name` is its path, with forward slashes."""
    if size is None:
        await files.receive(name, request.stream(), int(request.headers.get("content-length", 0)))
    else:
        await files.receive_piece(Offered(name, size, modified), offset, request.stream())


@routes.put("/{review_id}/batch", status_code=204)
async def upload_batch(files: Arriving, request: Request) -> None:
    """The body is the length of a JSON list of [name, size] in four bytes, that list, and those files."""
    await files.receive_batch(request.stream())


@routes.post("/{review_id}/analysis", status_code=202)
async def analyse(review: TheReview, library: TheLibrary, request: Request) -> dict[str, Any]:
    """Start the analysis once every file is there, or start again one that failed or was interrupted."""
    if review.can_upload:
        files = await _upload(review, request)
        if files.arriving or not files.files:
            raise Conflict("Files are still arriving." if files.arriving else "Upload a file first.")
        files.drop_parts()
    library.analyse(review)
    request.app.state.uploads.pop(review, None)
    return review.to_json()


@routes.get("/{review_id}")
async def status(review: TheReview) -> dict[str, Any]:
    return review.to_json()


@routes.put("/{review_id}/name")
def rename(review: TheReview, name: Annotated[Name, Body(embed=True)]) -> dict[str, Any]:
    review.update(name=name)
    return review.to_json()


@routes.delete("/{review_id}", status_code=204)
def delete(review: TheReview, library: TheLibrary, request: Request) -> None:
    """Stop any analysis, and remove the review's folder."""
    request.app.state.uploads.pop(review, None)
    library.delete(review)
