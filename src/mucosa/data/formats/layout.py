"""What the names of folders and files say about them."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from mucosa.core.names import folded


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_PICTURES = _word(r"(?:jpeg|png)?images?|imgs?|frames|pictures|originals?")
_TRUTH = _word(
    r"masks?|gts?|ground[ _-]?truths?|labels?|annotations?|segmentationclass(?:png|aug|raw)?"
    r"|^(?:ann|seg(?:mentation)?s?)$"
)
_MASK_WORDS = r"masks?|gt|seg|segmentation|labels?|annotation|anno"
_MASK_AFFIX = re.compile(rf"(?:^|[ _.-]+)(?:{_MASK_WORDS})$|^(?:mask|gt)[ _.-]+", re.IGNORECASE)
_PICTURE_AFFIX = re.compile(r"(?:^|[ _.-]+)(?:image|img)$|^(?:image|img)[ _.-]+", re.IGNORECASE)
_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?[ _-]?(?:set|data|dataset|\d{4})?", re.IGNORECASE)
_NEGATIVES = re.compile(r"negatives?|normals?|(?:no|non)[ _-]?(?:polyp|lesion)s?", re.IGNORECASE)
_PREVIEWS = re.compile(
    r"overlays|segmentationobject.*|.*visuali[sz]ation|bbox_image.*|label_viz\.png|__macosx|[.@].*|~\$.*",
    re.IGNORECASE,
)


def is_passed_over(name: str) -> bool:
    """Hidden files, and the previews that annotation tools export beside the real thing."""
    return bool(_PREVIEWS.fullmatch(name))


def is_truth_folder(name: str) -> bool:
    return bool(_TRUTH.search(name)) and not _PICTURES.match(name)


def is_picture_folder(name: str) -> bool:
    return bool(_PICTURES.fullmatch(name))


def is_negatives_folder(name: str) -> bool:
    return bool(_NEGATIVES.fullmatch(name))


def is_mask_name(relative: PurePath) -> bool:
    """Whether a picture's name, or the nearest folder that says either way, makes it a mask."""
    telling = [part for part in relative.parts[:-1] if _TRUTH.search(part) or _PICTURES.search(part)]
    return bool(_MASK_AFFIX.search(relative.stem)) or (bool(telling) and is_truth_folder(telling[-1]))


def bare_stem(stem: str) -> str:
    """What a picture and its mask have in common: `img_7` and `7_mask` both give `7`."""
    return _PICTURE_AFFIX.sub("", _MASK_AFFIX.sub("", folded(stem)))


def own_folders(relative: PurePath) -> tuple[str, ...]:
    """A file's folders without the words for their role, so that `C1/images` and `C1/masks` agree."""
    names = (_PICTURES.sub("", _TRUTH.sub("", part)).strip(" _-.") for part in relative.parts[:-1])
    return tuple(name for name in names if name)


def split_named(name: str) -> str:
    """`train`, `val` or `test` for their usual spellings; otherwise empty."""
    match = _SPLIT.fullmatch(name.strip())
    return match[1].lower() if match else ""


def split_among(names: Iterable[str]) -> str:
    return next(filter(None, map(split_named, names)), "")
