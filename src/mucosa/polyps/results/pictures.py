"""The files that `segment` writes for one picture: its mask, its overlay and annotations to correct."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mucosa.core.errors import InputError
from mucosa.core.frame import Pixels
from mucosa.core.segmentation import Segmentation
from mucosa.media.drawing import overlay
from mucosa.media.sources import Source
from mucosa.media.stills import TRAINING_QUALITY, encode_jpeg, write_mask
from mucosa.runtime.card import ModelCard

if TYPE_CHECKING:
    from mucosa.data.annotations import CocoWriter


@dataclass(frozen=True)
class Options:
    overlay: bool = True
    keep_border: bool = False
    labelme: bool = False
    coco: bool = False
    dicom: bool = False

    @property
    def extra_folders(self) -> list[str]:
        wanted = {"labelme": self.labelme, "coco": self.coco, "dicom": self.dicom}
        return [name for name, is_wanted in wanted.items() if is_wanted]


class PictureFiles(ExitStack):
    """Writes under `folder`, and returns paths relative to it. Only `write_annotations` needs one thread."""

    def __init__(self, folder: Path, card: ModelCard, options: Options) -> None:
        super().__init__()
        self.options = options
        self._folder = folder
        self._card = card

    def path(self, name: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_still(self, source: Source, result: Segmentation) -> tuple[str, str | None]:
        """The mask, and the overlay if one is wanted."""
        mask = self._write_mask(f"masks/{source.stem}.png", result)
        if not self.options.overlay:
            return mask, None
        picture = overlay(result, self.options.keep_border)
        return mask, self._write_jpeg(f"overlays/{source.stem}.jpg", picture, quality=90)

    def write_key_frame(self, stem: str, result: Segmentation) -> tuple[str, str]:
        """A video frame with nothing drawn on it, and its mask."""
        image = self._write_undrawn(f"findings/images/{stem}.jpg", result)
        return image, self._write_mask(f"findings/masks/{stem}.png", result)

    def write_annotations(self, stem: str, result: Segmentation) -> None:
        """Each format gets its own copy of the picture: annotation tools read neither video nor DICOM."""
        if self.options.labelme:
            from mucosa.data.annotations import write_labelme

            image = self._write_undrawn(f"labelme/{stem}.jpg", result)
            write_labelme(self.path(f"labelme/{stem}.json"), self.path(image), result.mask, result.labels)
        if self.options.coco:
            self._write_undrawn(f"coco/images/{stem}.jpg", result)
            self._coco.add(f"{stem}.jpg", result.mask)

    def write_dicom(self, source: Source, result: Segmentation) -> None:
        if not source.is_dicom:
            raise InputError(source.name, "the picture is not DICOM, so there is nothing to refer to")
        from mucosa.media.dicom.segmentation import write_dicom_segmentation

        path = self.path(f"dicom/{source.stem}.dcm")
        write_dicom_segmentation(source.path, result.mask, result.labels, path, self._card.name)

    @cached_property
    def _coco(self) -> "CocoWriter":
        from mucosa.data.annotations import CocoWriter

        # CVAT looks for this name.
        path = self.path("coco/annotations/instances_default.json")
        return self.enter_context(CocoWriter(path, self._card.label_set))

    def _write_mask(self, name: str, result: Segmentation) -> str:
        write_mask(self._folder / name, result.mask, result.labels)
        return name

    def _write_undrawn(self, name: str, result: Segmentation) -> str:
        rgb = result.frame.rgb
        picture = rgb if self.options.keep_border else result.view.blank_outside(rgb)
        return self._write_jpeg(name, picture, TRAINING_QUALITY)

    def _write_jpeg(self, name: str, rgb: Pixels, quality: int) -> str:
        self.path(name).write_bytes(encode_jpeg(rgb, quality))
        return name
