"""The HTTP API of a finished review: its contents and pictures, edits, and downloads."""

import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError
from starlette.background import BackgroundTask

from mucosa.core.errors import MucosaError
from mucosa.core.output import PRIVATE, files_written
from mucosa.core.view import Box
from mucosa.media.stills import encode_jpeg
from mucosa.polyps.review.edits import Coordinate, Polygon
from mucosa.polyps.review.outlining import outline_in, stroked, warm_up
from mucosa.viewer.review.annotations import write_annotations
from mucosa.viewer.review.api import TheLibrary, TheReview
from mucosa.viewer.review.contents import Conflict, Decision, Row, Track
from mucosa.viewer.review.opened import Opened
from mucosa.viewer.review.picture import LONGEST_SIDE
from mucosa.viewer.review.uploads import path_inside

_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}

Position = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Side = Annotated[int, Query(ge=16, le=LONGEST_SIDE)]
Length = Annotated[int, Field(gt=0, le=2**14)]

routes = APIRouter(prefix="/api")
_ONE = "/reviews/{review_id}"


class Change(BaseModel):
    opening: str | None = Field(
        None, description="As in the contents; refused if the result has changed since."
    )
    since: NonNegativeInt = Field(0, description="The answer holds the changes from this one on.")
    position: NonNegativeInt = 0
    before: dict[str, Any] = Field(description="The edits that these were made from.")
    edits: dict[str, Any]


class Boxed(BaseModel):
    at: Position
    box: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Stroke(BaseModel):
    polygons: list[Polygon] = Field(max_length=100)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=100_000)
    radius: float = Field(gt=0, le=4096)
    erases: bool = False
    size: tuple[Length, Length]


def _opened(review: TheReview, library: TheLibrary) -> Opened[Any]:
    return library.opened(review)


Finished = Annotated[Opened[Any], Depends(_opened)]


async def _row(finding: int, opened: Finished) -> Row:
    if not (row := opened.row(finding)):
        raise HTTPException(404, "No such finding.")
    return row


async def _track(track: int, opened: Finished) -> Track:
    if not 0 <= track < len(opened.tracks):
        raise HTTPException(404, "No such track.")
    return opened.tracks[track]


TheRow = Annotated[Row, Depends(_row)]
TheTrack = Annotated[Track, Depends(_track)]


@routes.get(f"{_ONE}/contents")
def contents(review: TheReview, opened: Finished) -> Response:
    """The timelines, the findings with their decisions, and the edits."""
    return JSONResponse(opened.contents() | {"passed_over": review.record.passed_over})


@routes.get(f"{_ONE}/changes")
def changes(opened: Finished, since: NonNegativeInt = 0) -> Response:
    """The edits and rows of the places that have changed."""
    return JSONResponse(opened.changes(since))


@routes.get(f"{_ONE}/tracks/{{track}}")
def track_in_detail(opened: Finished, track: TheTrack) -> Response:
    return JSONResponse(vars(opened.detailed(track)))


@routes.put(f"{_ONE}/tracks/{{track}}/edits")
def save(review: TheReview, opened: Finished, track: TheTrack, change: Change) -> Response:
    """Replace all that is said about a video, a still or a capsule frame."""
    if change.opening not in (None, opened.opening):
        raise Conflict("The result has been opened anew. Look at it again.")
    if (place := opened.place(track, change.position)).position != change.position:
        raise HTTPException(404, "No such frame.")
    try:
        before, edits = map(opened.schema.model_validate, (change.before, change.edits))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault.get("ctx", {}).get("error") or f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise MucosaError(f"That cannot be: {reason}.") from error
    opened.save(place, before, edits)
    review.count()
    return JSONResponse(opened.changes(change.since))


@routes.put(f"{_ONE}/findings/{{finding}}/decision")
def decide(
    review: TheReview,
    opened: Finished,
    row: TheRow,
    decision: Annotated[Decision | None, Body(embed=True)] = None,
) -> dict[str, Any]:
    opened.decide(row, decision)
    review.count()
    return review.to_json()


@routes.get(f"{_ONE}/tracks/{{track}}/picture")
def picture(
    opened: Finished, track: TheTrack, at: Position = 0, side: Side = LONGEST_SIDE, stored: bool = False
) -> Response:
    """The length of a JSON header with the outlines in four bytes, that header, and a JPEG of the view."""
    return Response(opened.picture(track, at, stored).packed(side), media_type="application/octet-stream")


@routes.get(f"{_ONE}/findings/{{finding}}.jpg")
def finding_picture(opened: Finished, row: TheRow, size: Side = LONGEST_SIDE, marks: bool = True) -> Response:
    """The finding's own picture, with it alone outlined."""
    rgb = opened.marked(opened.tracks[row.track], row.best, row, size, marks)
    return Response(encode_jpeg(rgb), media_type="image/jpeg")


@routes.get(f"{_ONE}/tracks/{{track}}/frames/{{position}}.jpg")
def frame_picture(opened: Finished, track: TheTrack, position: int, marks: bool = True) -> Response:
    """One of the images, or one frame of a capsule study."""
    if track.kind == "video" or not 0 <= position < track.frames:
        raise HTTPException(404, "No such frame.")
    rgb = opened.marked(track, position, None, LONGEST_SIDE, marks)
    return Response(encode_jpeg(rgb), media_type="image/jpeg")


@routes.post(f"{_ONE}/tracks/{{track}}/outline")
def outline(library: TheLibrary, opened: Finished, track: TheTrack, boxed: Boxed) -> dict[str, Any]:
    """The `polygons` of the polyp in a box. Nothing is stored."""
    frame, box = opened.picture(track, boxed.at).frame, Box(*boxed.box)
    if box.x + box.width > frame.shape[1] or box.y + box.height > frame.shape[0]:
        raise MucosaError("The box reaches beyond the picture.")
    return outline_in(box, frame, library.outlining_model())._asdict()


@routes.post("/outlining", status_code=204)
def prepare_outlining(library: TheLibrary) -> None:
    """Load the outlining model, so that the first box does not wait for it."""
    warm_up(library.outlining_model())


@routes.post("/strokes")
def stroke(stroke: Stroke) -> dict[str, Any]:
    """`polygons` after a stroke of the brush or the eraser. Nothing is stored."""
    shape = stroke.size[::-1]
    return {"polygons": stroked(stroke.polygons, stroke.points, stroke.radius, stroke.erases, shape)}


@routes.get(f"{_ONE}/report.html")
def report(review: TheReview, opened: Finished) -> Response:
    opened.revise()
    return FileResponse(review.result / "report.html", filename=f"{review.id}_report.html", headers=_INERT)


@routes.get(f"{_ONE}/annotations.zip")
def annotations(review: TheReview, opened: Finished) -> Response:
    scratch = Path(mkdtemp(prefix=".partial-", dir=review.folder))
    try:
        path = write_annotations(opened, review.id, scratch)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, scratch, True))


@routes.get(f"{_ONE}/files/{{name:path}}")
def output_file(review: TheReview, library: TheLibrary, name: str) -> Response:
    """A file under `result/` or `snapshots/`. Ranges are honoured, so a video can be scrubbed."""
    top, _, rest = name.partition("/")
    if top == "result" and rest.endswith((".csv", ".html", ".json")) and review.record.state == "done":
        library.opened(review).revise()
    folder = {"result": review.result, "snapshots": review.folder / "snapshots"}.get(top)
    path = folder and PRIVATE not in rest.casefold().split("/") and path_inside(folder, rest)
    if not (path and path.is_file()) or (review.is_in_place and not _is_ours(path, review.folder)):
        raise HTTPException(404, "No such file.")
    return FileResponse(path, filename=path.name, content_disposition_type="inline", headers=_INERT)


def _is_ours(path: Path, root: Path) -> bool:
    """A result may share its folder with the user's own files, such as its sources."""
    folders = (folder for folder in path.parents if folder.is_relative_to(root))
    return any(path.relative_to(folder).as_posix() in files_written(folder) for folder in folders)
