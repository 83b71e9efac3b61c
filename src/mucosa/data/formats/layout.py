"""What the names of folders and files say about them."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from urllib.parse import unquote

from mucosa.core.names import folded
from mucosa.media.source_names import without_suffix


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_PICTURES = _word(r"(?:jpeg|png|original)?images?|imgs?|frames|^frame$|pictures|originals?")
_TRUTH = _word(
    r"masks?|gts?|ground[ _-]?truths?|label(?:s|txt)?|annotations?|segmentationclass(?:png|aug|raw)?"
    r"|^(?:ann|seg(?:mentation)?s?)$"
)
_MASK_WORDS = r"masks?|gt|seg|segmentation|labels?|annotation|anno"
_MASK_AFFIX = re.compile(rf"(?:^|[ _.-]+)(?:{_MASK_WORDS})$|^(?:mask|gt)[ _.-]+", re.IGNORECASE)
_PICTURE_AFFIX = re.compile(r"(?:^|[ _.-]+)(?:image|img)$|^(?:image|img)[ _.-]+", re.IGNORECASE)
_SPLIT = _word(r"(train|val|test)(?:[ _-]?val)?(?:ing|id|idation)?[ _-]?(?:set|data|dataset|\d{4})?")
_NEGATIVE = _word(r"neg(?:atives?)?|normals?|healthy|(?:non?|without) ?(?:polyp|lesion)s?|polyp ?free")
_LESION = _word(r"polyps?|lesions?|adenomas?|cancers?|tumou?rs?|ulcers?|pos|positives?|abnormal|false")
# Beside other words, as in `normal light` or `biopsy negative`, an adjective may be about something else.
_NEUTRAL = _word(
    r"(?:frame|image|picture|sample|case|control|video|sequence)s?|only|all|more|seq|part|data|set"
    r"|train|val|test|clean|mucosa|colon|ca?ecum|stomach|pylorus|o?esophagus|z line"
)
_PREVIEWS = re.compile(
    r"overlays|segmentationobject.*|.*visuali[sz]ation|bbox_image.*|label_viz\.png|__macosx|[.@].*|~\$.*"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_PAPERWORK = re.compile(
    r"(?:readme|licen[cs]e|citation|notes).*|.*\.(?:md|pdf|html|docx|py|ipynb|sh|ya?ml|cache|data|pt|zip)",
    re.IGNORECASE,
)
TABLES = ("samples.csv", "samples.xlsx")
CLASS_LISTS = (
    "class_names.txt", "label_names.txt", "classes.txt", "class_list.txt", "labels.txt", "labelmap.txt",
    "obj.names", "_classes.csv",
)  # fmt: skip


def is_passed_over(name: str) -> bool:
    """Hidden files, and the previews that annotation tools export beside the real thing."""
    return bool(_PREVIEWS.fullmatch(name))


def is_paperwork(path: PurePath) -> bool:
    """Whether a file is known to hold no outlines or boxes."""
    name = path.name.lower()
    return name in TABLES + CLASS_LISTS or bool(_PAPERWORK.fullmatch(name) or split_list(path))


def is_truth_folder(name: str) -> bool:
    return bool(_TRUTH.search(name)) and not _PICTURES.match(name)


def is_negatives_folder(name: str) -> bool:
    """`normal` and `more-negatives` are; `false-negatives` and `not normal` are not."""
    rest, count = _NEGATIVE.subn("", words := _words(name))
    is_plain = words.endswith("negatives") or not _NEUTRAL.sub("", rest).strip()
    return count > 0 and is_plain and not names_lesion(name) and not {"non", "not"} & {*rest.split()}


def names_lesion(name: str) -> bool:
    return bool(_LESION.search(_NEGATIVE.sub("", _words(name))))


def _words(name: str) -> str:
    """`seq1_negativeOnly` gives `seq negative only`."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_mask_name(relative: PurePath) -> bool:
    """Whether a picture's name, or the nearest folder that says either way, makes it a mask."""
    telling = [part for part in relative.parts[:-1] if _TRUTH.search(part) or _PICTURES.search(part)]
    return bool(_MASK_AFFIX.search(relative.stem)) or (bool(telling) and is_truth_folder(telling[-1]))


def bare_stem(path: PurePath) -> str:
    """What a picture and its annotation have in common: `img_7.jpg` and `7_mask.nii.gz` both give `7`."""
    stem = without_suffix(re.sub(r"(?:\.nii)?\.[a-zA-Z]\w*$", "", unquote(path.name)))
    return _PICTURE_AFFIX.sub("", _MASK_AFFIX.sub("", folded(stem)))


def own_folders(relative: PurePath) -> tuple[str, ...]:
    """A file's folders without the words for their role, so that `C1/images` and `C1/masks` agree."""
    names = (_PICTURES.sub("", _TRUTH.sub("", part)).strip(" _-.") for part in relative.parts[:-1])
    return tuple(filter(None, names))


def split_named(name: str) -> str:
    """`train`, `val` or `test` for their usual spellings; otherwise empty."""
    match = _SPLIT.fullmatch(name.strip())
    return match[1].lower() if match else ""


def split_list(path: PurePath) -> str:
    """The split whose pictures a file such as `val.txt` lists."""
    return split_named(path.stem) if path.suffix.lower() == ".txt" else ""


def split_among(names: Iterable[str]) -> str:
    """The split of the first name that mentions just one, as `TestEasyDataset` and `instances_val` do."""
    mentions = (set(_SPLIT.findall(_words(name))) for name in names)
    return next((splits.pop() for splits in mentions if len(splits) == 1), "")
