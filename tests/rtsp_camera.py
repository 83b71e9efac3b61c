"""A small RTSP server on loopback: H.264 or HEVC in RTP over TCP, with a password."""

import itertools
import socket
import struct
import threading
import time
from base64 import b64encode
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import av

USER, PASSWORD = "nurse", "s3cret-word"
_SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=clip\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n" + (
    "a=rtpmap:96 {}/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)
_FIRST_TIMESTAMP = 123_456


class Coded(NamedTuple):
    number: int
    """When it is shown. With B-frames, that is not the order of sending."""
    units: list[bytes]


def encode(pictures, fps, encoder="libx264", **options):
    """Each picture's units. By default, as a hardware encoder makes them: no frame refers to a later one."""
    codec, packets = av.CodecContext.create(encoder, "w"), []
    codec.options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(fps), "crf": "20", **options}
    for index, rgb in enumerate(pictures):
        if not index:
            codec.height, codec.width = rgb.shape[:2]
            codec.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", Fraction(1, fps), 1
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        frame.pts = index
        packets += codec.encode(frame)
    packets += codec.encode(None)
    return [
        Coded(packet.pts, [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]])
        for packet in packets
    ]


def annex_b(frames):
    """The frames as the contents of an `.h264` or `.hevc` file."""
    return b"".join(b"\0\0\0\1" + unit for frame in frames for unit in frame.units)


class RtspCamera:
    """Plays `frames` in a loop. While `is_plugged` is false it hangs up; while `is_stalled`, it is silent."""

    def __init__(self, frames, fps, codec="H264"):
        self.frames, self.fps, self.codec = frames, fps, codec
        self.description = _SDP.format(codec)
        self.is_plugged, self.is_stalled = True, False
        self.connections = 0
        self.paused_s = 0
        """Raise it to pause the sender and its clock: no frame is skipped."""
        self.sent_at = []
        """By the wall clock, for each frame of the latest connection."""
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.1)
        self._is_open = True
        self.port = self._listener.getsockname()[1]
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/tower"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._is_open = self.is_plugged = False

    def _accept(self):
        with self._listener:
            while self._is_open:
                with suppress(TimeoutError):
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, connection.makefile("r") as lines, suppress(OSError):
            while self.is_plugged and (request := lines.readline()):
                fields = dict(line.strip().split(": ", 1) for line in itertools.takewhile(str.strip, lines))
                method = request.split()[0]
                connection.sendall(_answer(method, fields, self.description))
                if method == "PLAY":
                    self._play(connection)
                    return

    def wait_for_turn(self, index, began):
        time.sleep(max(0, began + self.paused_s + index / self.fps - time.monotonic()))

    def fragment_bytes(self, unit):
        return 1400

    def _play(self, connection):
        self.connections += 1
        self.sent_at = sent_at = []
        began, sequence = time.monotonic() - self.paused_s, itertools.count()
        for index in itertools.count():
            frames = self.frames
            number, units = frames[place := index % len(frames)]
            payloads = [payload for unit in units for payload in self.fragments(unit)]
            timestamp = _FIRST_TIMESTAMP + (index - place + number) * 90_000 // self.fps
            data = b"".join(_rtp_packets(payloads, timestamp, sequence))
            self.wait_for_turn(index, began)
            if not self.is_plugged:
                return
            sent_at.append(time.time())
            if not self.is_stalled:
                connection.sendall(data)

    def fragments(self, unit):
        """RFC 6184 and RFC 7798: a unit too long for one packet is cut into fragments."""
        if self.codec == "H264":
            head, kind = bytes([unit[0] & 0xE0 | 28]), unit[0] & 0x1F
        else:
            head, kind = bytes([unit[0] & 0x81 | 49 << 1, unit[1]]), unit[0] >> 1 & 0x3F
        size = self.fragment_bytes(unit)
        starts = range(len(head), len(unit), size)
        if len(starts) <= 1:
            return [unit]
        flags = [0x80, *[0] * (len(starts) - 2), 0x40]
        return [
            head + bytes([flag | kind]) + unit[at : at + size] for flag, at in zip(flags, starts, strict=True)
        ]


def _answer(method, fields, description):
    secret = b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    status, extra, body = "200 OK", "Session: 1;timeout=86400", ""
    if fields.get("Authorization") != f"Basic {secret}":
        status, extra = "401 Unauthorized", 'WWW-Authenticate: Basic realm="tower"'
    elif method == "DESCRIBE":
        extra, body = "Content-Type: application/sdp", description
    elif method == "SETUP":
        extra += "\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
    head = f"RTSP/1.0 {status}\r\nCSeq: {fields['CSeq']}\r\n{extra}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def _rtp_packets(payloads, timestamp, sequence):
    for number, payload in enumerate(payloads, 1):
        kind = 96 | (0x80 if number == len(payloads) else 0)
        header = struct.pack(">BBHII", 0x80, kind, next(sequence) % 2**16, timestamp % 2**32, 1)
        yield b"$\0" + struct.pack(">H", len(header) + len(payload)) + header + payload
