"""Whatever a file holds, an import either uses it or names it, and the good file beside it gets through."""

import copy
from io import BytesIO

import numpy as np
import pytest
from annotated import SHAPE, Imported, disc, labelme, picture, save, shape, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mucosa import MucosaError

ODD_TEXT = [
    "",
    " ",
    "a.png",
    "../x",
    "\0",
    "\ud800",
    "/",
    ".",
    "x" * 300,
    "nan",
    "clean",
    "__ignore__",
    "mask",
    "circle",
]
SCALARS = st.sampled_from([None, True, -1, 0, 3, 99_999, 2**70, 1e308, float("nan"), *ODD_TEXT]) | st.text(
    max_size=5
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=5,
)
LABELME = {
    "shapes": [shape(), shape("b", [[5, 5], [9, 9]], "circle", mask=None)],
    "imagePath": "a.png",
    "imageData": None,
    "imageHeight": SHAPE[0],
    "mucosa_labels": ["background", "b"],
}
COCO = {
    "images": [{"id": 1, "file_name": "a.png", "height": SHAPE[0], "width": SHAPE[1]}],
    "categories": [{"id": 1, "name": "polyp"}],
    "annotations": [
        {"image_id": 1, "category_id": 1, "segmentation": [[1, 1, 20, 1, 9, 20]]},
        {"image_id": 1, "category_id": 1, "segmentation": {"size": list(SHAPE), "counts": [72, 3000]}},
        {"image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40]},
    ],
}


def encoded(pixels, format):
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, format)
    return buffer.getvalue()


FILES = {
    "a.xml": b"<annotation><size><width>64</width><height>48</height></size>"
    b"<object><name>polyp</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
    b"</object></annotation>",
    "annotations.xml": b'<annotations><image name="a.png" width="64" height="48">'
    b'<box label="polyp" xtl="1" ytl="2" xbr="30" ybr="40" rotation="10"/>'
    b'<ellipse label="polyp" cx="9" cy="9" rx="5" ry="3"/><polygon label="polyp" points="1,1;20,1;9,20"/>'
    b'<mask label="polyp" rle="1, 3" left="1" top="1" width="2" height="2"/></image></annotations>',
    "a.txt": b"0 0.1 0.1 0.9 0.1 0.5 0.9\n1 0.5 0.5 0.2 0.2\n",
    "data.yaml": b"path: .\nnames:\n  0: polyp\n  1: ulcer\n",
    "labelmap.txt": b"background:0,0,0::\npolyp:255,255,255::\n",
    "samples.csv": b"image,patient,split,centre\na.png,P1,train,C1\n",
    "a_mask.png": encoded(disc(255), "PNG"),
    "a_mask.jpg": encoded(np.dstack([disc(255), disc(0), disc(99, radius=6)]), "JPEG"),
    "a_mask.tif": encoded(disc().astype(np.uint16), "TIFF"),
}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def check(source):
    labelme(source, "good", [shape()])
    save(source / "a.png", picture("a"))
    result = Imported(source)
    assert "good" in result.samples and ("a" in result.samples or result.skipped)
    for sample in result.dataset.samples:
        assert set(np.unique(sample.read()[1])) <= {*range(len(result.labels)), 255}


@pytest.mark.parametrize("document", [LABELME, COCO], ids=["LabelMe", "COCO"])
@given(data=st.data())
def test_any_value_anywhere_in_json(tmp_path_factory, document, data):
    document, source = copy.deepcopy(document), tmp_path_factory.mktemp("fuzz") / "set"
    for _ in range(data.draw(st.integers(1, 2))):
        options = list(places(document))
        parent, key = options[data.draw(st.integers(0, len(options) - 1))]
        if data.draw(st.integers(0, 4)):
            parent[key] = data.draw(VALUES)
        else:
            del parent[key]
    write(source / "other.json", document)
    check(source)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_any_bytes_anywhere(tmp_path_factory, name, data):
    content, source = bytearray(FILES[name]), tmp_path_factory.mktemp("fuzz") / "set"
    start = data.draw(st.integers(0, min(len(content), 700)))
    noise = st.binary(max_size=4) | st.sampled_from(
        [b"-", b"nan", b"1e999", b"\n", b" ", b"[", b"9" * 30, b"!!bool "]
    )
    content[start : start + data.draw(st.integers(0, 4))] = data.draw(noise)
    source.mkdir()
    partner = "a_mask.png" if name == "labelmap.txt" else "a.txt" if name == "data.yaml" else name
    (source / partner).write_bytes(FILES[partner])
    (source / name).write_bytes(content)
    try:
        check(source)
    except MucosaError as error:
        assert name == "samples.csv" and name in str(error)
