"""Talking to a running live view."""

import json
from contextlib import contextmanager

import cv2
import numpy as np
from viewer_app import PATIENCE_S, until
from websockets.sync.client import connect


def status(client):
    return client.get("/api/live").json()


def findings(client):
    return status(client)["examination"]["findings"]


def succeeds(request):
    """On a slow machine the picture may be stale at the very moment of a request."""
    return until(lambda: (response := request()).is_success and response).json()


@contextmanager
def watching(client):
    with connect(f"ws://{client.base_url.netloc.decode()}/api/live/stream", proxy=None) as socket:
        yield socket


def next_frame(socket):
    while isinstance(message := socket.recv(PATIENCE_S), str):
        pass
    length = 4 + int.from_bytes(message[:4])
    return json.loads(message[4:length]), cv2.imdecode(np.frombuffer(message[length:], np.uint8), 1)


def await_frames(client, count):
    """Returns once the server has shown that many more."""
    with watching(client) as socket:
        for _ in range(count + 1):
            header, _ = next_frame(socket)
            socket.send("next")
    return header


def end(client):
    """End the examination, wait for its overlay video, and return its folder."""
    answer = client.post("/api/live/examination/end", params={"wait_s": PATIENCE_S}).json()
    assert (answer["state"], answer["drawing"]) == ("done", False)
    return client.served.output / answer["id"]
