"""Who is let in, and which files can be reached."""

import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mucosa.core.errors import MucosaError
from mucosa.viewer.guard import token_for

TOKEN = "a-long-enough-token"


def open_socket(client, **options):
    with connect(f"ws://{client.base_url.netloc.decode()}/api/live/stream", proxy=None, **options) as opened:
        return opened.recv()


def test_only_the_servers_own_page_and_local_programs_are_answered(server):
    own = str(server.base_url).rstrip("/")
    for headers in [{}, {"Host": "localhost:9"}, {"Host": "[::1]:9"}, {"Origin": own}]:
        assert server.get("/api/reviews", headers=headers).status_code == 200
    for headers in [
        {"Host": "site.example"},
        {"Host": "localhost.site.example", "Origin": "http://localhost.site.example"},
        {"Origin": "http://site.example"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ]:
        assert server.get("/api/reviews", headers=headers).status_code == 403
        assert server.post("/api/reviews", json={"name": "x"}, headers=headers).status_code == 403
    link = server.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert link.status_code == 200 and "frame-ancestors 'none'" in link.headers["content-security-policy"]
    assert '"none"' in open_socket(server, origin=own)
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(server, origin="http://site.example")
    assert server.get("/api/reviews").json() == {"reviews": []}


def test_listening_beyond_loopback_always_takes_a_token():
    assert [token_for(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    assert len({token_for(host, None) for host in ("0.0.0.0", "::", "", "192.0.2.1")} - {None}) == 4
    with pytest.raises(MucosaError, match="16 or more"):
        token_for("0.0.0.0", "")


def test_a_token_is_asked_of_everything_and_then_kept_in_a_cookie(start):
    with start(None, token=TOKEN) as client:
        for path in ("/", "/?token=wrong", "/static/main.js", "/api/reviews", f"/api/live?token={TOKEN}"):
            assert client.get(path).status_code == 401
        with pytest.raises(InvalidStatus):
            open_socket(client)
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "tower.example"}
        assert client.get("/api/live", headers=bearer).status_code == 200
        assert client.get(client.served.url).headers["location"] == "/"
        assert client.get("/api/live").status_code == 200
        assert client.get("/api/live", headers={"Origin": "http://site.example"}).status_code == 403


def test_no_file_is_read_or_written_outside_a_reviews_own_folders(server, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    name = server.post("/api/reviews", json={"name": "x"}).json()["id"]
    path, folder = f"/api/reviews/{name}", tmp_path / "out" / name
    for bad in ("../a.png", "a/../../b.png", str(tmp_path / "a.png"), "a//b", "a\0", "a" * 300):
        assert server.put(f"{path}/upload", params={"name": bad}, content=b"x").status_code == 400
    assert server.put(f"{path}/upload?name=a.png", content=b"x").status_code == 204
    assert [file.name for file in tmp_path.rglob("*.png")] == ["a.png"]
    (folder / "result").mkdir()
    (folder / "result/link.txt").symlink_to(tmp_path / "private.txt")
    up = "%2e%2e/"
    upload = "private/upload/a.png"
    for bad in (upload, f"result/{up}{upload}", f"result/{up * 3}private.txt", "result/link.txt"):
        assert server.get(f"{path}/files/{bad}").status_code in (400, 404)
    assert server.get(f"/static/{up}guard.py").status_code == 404


def test_a_taken_port_or_output_folder_is_named(server, start, tmp_path):
    with pytest.raises(MucosaError, match="another mucosa command"), start(None):
        pass
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(MucosaError, match="Cannot listen"),
        start(None, output=tmp_path / "other", port=taken.getsockname()[1]),
    ):
        pass
