"""The files that `segment` writes for one picture: its mask, its overlay and annotations to correct."""

from dataclasses import dataclass
from pathlib import Path

from mucosa.core.errors import InputError
from mucosa.core.segmentation import Segmentation
from mucosa.media.drawing import overlay, thumbnail
from mucosa.media.sources import Source
from mucosa.media.stills import TRAINING_QUALITY, encode_jpeg, write_mask
from mucosa.media.view.gate import gate
from mucosa.polyps.results.outlines import outlines_of
from mucosa.polyps.results.schema import (
    Picture,
    Settings,
    Still,
    annotation_files,
    key_frame_files,
    thumbnail_file,
)


@dataclass(frozen=True)
class PictureFiles:
    """Writes under `folder`, from any thread, and returns paths relative to it."""

    folder: Path
    settings: Settings
    model_name: str

    def path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_still(self, source: Source, result: Segmentation, is_in_report: bool) -> Still:
        stem, settings = source.stem, self.settings
        # The gate is slow. Of many stills without overlays, the report makes the thumbnails that it shows.
        with_thumbnail = is_in_report or (settings.overlay and not settings.keep_border)
        picture = self.write_picture(stem, result, with_thumbnail)
        still = Still(source=source.name, stem=stem, picture=picture, mask=f"masks/{stem}.png")
        write_mask(self.folder / still.mask, result.mask, result.labels)
        if settings.overlay:
            still.overlay = f"overlays/{stem}.jpg"
            self.path(still.overlay).write_bytes(encode_jpeg(overlay(result, settings.keep_border)))
        self._write_annotations(stem, result)
        try:
            if settings.dicom:
                self._write_dicom(source, result)
        except InputError as error:
            still.problems.append(f"no DICOM Segmentation: {error.reason}")
        return still

    def write_picture(self, stem: str, result: Segmentation, with_thumbnail: bool = True) -> Picture:
        frame, name = result.frame, thumbnail_file(stem) if with_thumbnail else None
        if name:
            self.path(name).write_bytes(thumbnail(result, outlines=[]))
        place = {"frame": frame.index, "time_s": frame.time_s, "size": frame.shape[::-1]}
        return Picture(**place, view=result.view.box, thumbnail=name, outlines=outlines_of(result))

    def write_key_frame(self, stem: str, result: Segmentation) -> Picture:
        """A video frame with nothing drawn on it, and its mask."""
        image, mask = key_frame_files(stem)
        self._write_undrawn(image, result)
        write_mask(self.folder / mask, result.mask, result.labels)
        self._write_annotations(stem, result)
        return self.write_picture(stem, result)

    def _write_annotations(self, stem: str, result: Segmentation) -> None:
        """Each format gets its own copy of the picture: annotation tools read neither video nor DICOM."""
        if not (self.settings.labelme or self.settings.coco):
            return
        labelme_image, shapes, coco_image, coco_mask = annotation_files(stem)
        mask = gate(result.frame, result.view).counted(result.mask)
        if self.settings.labelme:
            from mucosa.data.annotations import write_labelme

            self._write_undrawn(labelme_image, result)
            write_labelme(self.folder / shapes, self.folder / labelme_image, mask, result.labels)
        if self.settings.coco:
            self._write_undrawn(coco_image, result)
            write_mask(self.folder / coco_mask, mask, result.labels)

    def _write_dicom(self, source: Source, result: Segmentation) -> None:
        if not source.is_dicom:
            raise InputError(source.name, "the picture is not DICOM, so there is nothing to refer to")
        from mucosa.media.dicom.segmentation import write_dicom_segmentation

        path = self.path(f"dicom/{source.stem}.dcm")
        write_dicom_segmentation(source.path, result.mask, result.labels, path, self.model_name)

    def _write_undrawn(self, name: str, result: Segmentation) -> None:
        self.path(name).write_bytes(encode_jpeg(gate(result.frame, result.view).rgb, TRAINING_QUALITY))
