"""Reviewing through the HTTP API, as the page does."""

import io
import json
from copy import deepcopy
from zipfile import ZipFile

import numpy as np
from PIL import Image
from viewer_app import until

from mucosa.data.dataset import open_dataset
from mucosa.data.importing.import_dataset import import_dataset


def png(rgb):
    Image.fromarray(rgb).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def square(x, y, radius):
    return [[[x + radius * dx, y + radius * dy] for dx, dy in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]]


def submit(client, files, task="segment"):
    path = "/api/reviews/" + client.post("/api/reviews", json={"name": "x", "task": task}).json()["id"]
    for name, data in files.items():
        client.put(f"{path}/upload", params={"name": name}, content=data).raise_for_status()
    client.post(f"{path}/analysis").raise_for_status()
    return path


def finished(client, path):
    return until(lambda: (review := client.get(path).json())["state"] in ("done", "failed") and review)


def in_place(client):
    """The path of the result that the server was started on."""
    return "/api/" + client.served.url.partition("#")[2]


def contents(client, path):
    return client.get(f"{path}/contents").raise_for_status().json()


def decide(client, path, **decisions):
    for decision, findings in decisions.items():
        for finding in findings:
            client.put(f"{path}/findings/{finding}/decision", json={"decision": decision}).raise_for_status()


def edits_of(client, path, track=0, position=0):
    now = contents(client, path)
    places = {(place["track"], place["position"]): place["edits"] for place in now["places"]}
    return deepcopy(places.get((track, position), now["no_edits"]))


def edit(client, path, track=0, position=0, **fields):
    before = edits_of(client, path, track, position)
    change = {"position": position, "before": before, "edits": before | fields}
    return client.put(f"{path}/tracks/{track}/edits", json=change)


def picture(client, path, track=0, **query):
    """Its header, with the pixels as `rgb`."""
    body = client.get(f"{path}/tracks/{track}/picture", params=query).raise_for_status().content
    start = 4 + int.from_bytes(body[:4])
    return json.loads(body[4:start]) | {"rgb": np.asarray(Image.open(io.BytesIO(body[start:])))}


def imported(client, path, folder):
    archive = ZipFile(io.BytesIO(client.get(f"{path}/annotations.zip").raise_for_status().content))
    archive.extractall(folder / "unpacked")
    import_dataset(next((folder / "unpacked").iterdir()), folder / "dataset")
    return open_dataset(folder / "dataset")


def masks(client, path, folder):
    return {sample.image.stem: sample.read()[1] for sample in imported(client, path, folder).samples}
