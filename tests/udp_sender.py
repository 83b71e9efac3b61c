"""An encoder that sends MPEG-TS to a port on loopback."""

import socket
import threading
import time
from contextlib import contextmanager
from itertools import count

import av
from lesion_clips import monitor


def free_udp_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"udp://127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def sending(address, fps=10, after_s=0):
    """A drifting polyp. Each sender's timestamps begin anew, as those of a restarted encoder do."""
    stop = threading.Event()

    def send():
        with av.open(
            f"{address}?pkt_size=1316", "w", "mpegts", container_options={"flush_packets": "1"}
        ) as out:
            stream = out.add_stream("libx264", fps, {"preset": "ultrafast", "tune": "zerolatency", "g": "5"})
            stream.codec_context.width, stream.codec_context.height = 320, 240
            began = time.monotonic() + after_s
            for index in count():
                if stop.wait(began + index / fps - time.monotonic()):
                    return
                picture = av.VideoFrame.from_ndarray(monitor((170 + 3 * abs(index % 20 - 10), 120, 30)))
                out.mux(stream.encode(picture))

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
