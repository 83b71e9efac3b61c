"""The HTTP API of reviews."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from mucosa.core.view import FieldOfView
from mucosa.viewer.review.contents import Decision, Item
from mucosa.viewer.review.downloads import reviewed_report, write_annotations
from mucosa.viewer.review.library import Library
from mucosa.viewer.review.pictures import LONGEST_SIDE, Pictures
from mucosa.viewer.review.review import Conflict, Review
from mucosa.viewer.review.uploads import Upload, path_inside

_SERVED_FOLDERS = ("result", "snapshots")
"""Not the uploads: they hold what was burned into the border, and DICOM's patient fields."""
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}

routes = APIRouter(prefix="/api/reviews")


class NewReview(BaseModel):
    task: Literal["segment", "score"] = "segment"
    name: str = Field(min_length=1, max_length=300)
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
    if review not in request.app.state.uploads:
        raise Conflict("This review takes no more files.")
    return request.app.state.uploads[review]


Arriving = Annotated[Upload, Depends(_upload)]


def _pictures(review: TheReview, library: TheLibrary) -> Pictures:
    return library.pictures(review)


Finished = Annotated[Pictures, Depends(_pictures)]


async def _item(finding: int, pictures: Finished) -> Item:
    if not 0 <= finding < len(pictures.contents.findings):
        raise HTTPException(404, "No such finding.")
    return pictures.contents.findings[finding]


TheItem = Annotated[Item, Depends(_item)]


@routes.get("")
def list_reviews(library: TheLibrary) -> dict[str, Any]:
    """Newest first."""
    reviews = sorted(library.reviews.copy().values(), key=lambda review: review.record.created, reverse=True)
    return {"reviews": [review.to_json() for review in reviews]}


@routes.post("", status_code=201)
def create(new: NewReview, library: TheLibrary, request: Request) -> dict[str, Any]:
    upload = Upload(library.folder, request.app.state.upload_limit_bytes)
    upload.check_room(new.bytes)
    review = library.create(new.task, new.name)
    review.upload.mkdir()
    request.app.state.uploads[review] = replace(upload, folder=review.upload)
    return review.to_json()


@routes.put("/{review_id}/upload", status_code=204)
async def upload(files: Arriving, name: str, request: Request) -> None:
    """The body is one file. `name` is its path within the upload, with forward slashes."""
    await files.receive(name, request.stream(), int(request.headers.get("content-length", 0)))


@routes.put("/{review_id}/batch", status_code=204)
async def upload_batch(files: Arriving, request: Request) -> None:
    """The body is the length of a JSON list of [name, size] in four bytes, that list, and those files."""
    await files.receive_batch(request.stream())


@routes.post("/{review_id}/analysis", status_code=202)
async def analyse(review: TheReview, library: TheLibrary, request: Request) -> dict[str, Any]:
    """Start the analysis once every file is there, or start again one that failed or was interrupted."""
    files = request.app.state.uploads.get(review)
    if files and (files.arriving or not files.files):
        raise Conflict("Files are still arriving." if files.arriving else "Upload a file first.")
    library.analyse(review)
    request.app.state.uploads.pop(review, None)
    return review.to_json()


@routes.get("/{review_id}")
async def status(review: TheReview) -> dict[str, Any]:
    return review.to_json()


@routes.delete("/{review_id}", status_code=204)
def delete(review: TheReview, library: TheLibrary, request: Request) -> None:
    """Stop any analysis, and remove the review's folder."""
    request.app.state.uploads.pop(review, None)
    library.delete(review)


@routes.get("/{review_id}/contents")
def contents(pictures: Finished) -> dict[str, Any]:
    """The timelines, and the findings with their decisions."""
    return pictures.contents.to_json(pictures.review.record.decisions)


@routes.put("/{review_id}/findings/{finding}/decision")
def decide(
    review: TheReview, item: TheItem, decision: Annotated[Decision | None, Body(embed=True)] = None
) -> dict[str, Any]:
    review.decide(item.id, decision)
    return review.to_json()


@routes.get("/{review_id}/findings/{finding}.jpg")
def finding_picture(
    pictures: Finished,
    item: TheItem,
    size: Annotated[int | None, Query(ge=16, le=LONGEST_SIDE)] = None,
    marks: bool = True,
) -> Response:
    """The finding's best frame, with it alone outlined."""
    marked = pictures.alone(item)
    if item.image and not size:  # Framed as in the video, which the page shows in its place.
        marked = replace(marked, box=FieldOfView.whole(marked.mask.shape).box)
    return Response(marked.jpeg(size or LONGEST_SIDE, marks), media_type="image/jpeg")


@routes.get("/{review_id}/tracks/{track}/frames/{position}.jpg")
def frame_picture(pictures: Finished, track: int, position: int, marks: bool = True) -> Response:
    """One of the images, or one frame of a capsule study."""
    tracks = pictures.contents.tracks
    if not (0 <= track < len(tracks) and 0 <= position < len(tracks[track].names or ())):
        raise HTTPException(404, "No such frame.")
    return Response(pictures.frame(tracks[track], position).jpeg(marks=marks), media_type="image/jpeg")


@routes.get("/{review_id}/report.html")
def report(pictures: Finished) -> Response:
    name = f"{pictures.review.id}_report.html"
    return FileResponse(reviewed_report(pictures), filename=name, headers=_INERT)


@routes.get("/{review_id}/annotations.zip")
def annotations(pictures: Finished) -> Response:
    return FileResponse(write_annotations(pictures), filename=f"{pictures.review.id}_annotations.zip")


@routes.get("/{review_id}/files/{name:path}")
def output_file(review: TheReview, name: str) -> Response:
    """A file under `result/` or `snapshots/`. Ranges are honoured, so a video can be scrubbed."""
    folder, _, rest = name.partition("/")
    if folder not in _SERVED_FOLDERS or not (path := path_inside(review.folder / folder, rest)).is_file():
        raise HTTPException(404, "No such file.")
    return FileResponse(path, headers=_INERT)
