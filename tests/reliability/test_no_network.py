"""No command that runs a model reaches for the network. System calls show native libraries' attempts too."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from annotated import write
from drawn_datasets import drawn_dataset
from lesion_clips import monitor, write_clip
from recordings import dicom

EVERY_COMMAND = """
import functools, sys
from mucosa.cli.app import app
import mucosa.phantoms.demo as demo

demo.PolypPhantom = functools.partial(demo.PolypPhantom, seconds=0.1)
demo._STUDY_FRAMES = 2
for command in sys.argv[2:]:
    assert not app(command.split(), standalone_mode=False), command

sys.path.append(sys.argv[1])
from viewer_app import serving, until

with serving(None, "viewer") as client, open("clip.mp4", "rb") as clip:
    review = "/api/reviews/" + client.post("/api/reviews", json={"name": "x", "task": "segment"}).json()["id"]
    client.put(review + "/upload", params={"name": "clip.mp4"}, content=clip.read())
    client.post(review + "/analysis")
    until(lambda: client.get(review).json()["state"] == "done")
    print(client.base_url.port)
"""
COMMANDS = [
    "demo -o demo",
    "segment clip.mp4 source/images/P0_0.png -o found --labelme --coco",
    "segment still.dcm -o accurate --model polyp-accurate --dicom",
    "score clip.mp4 -o study",
    "sample clip.mp4 -o frames --per-stage 1",
    "import frames -o imported",
    "evaluate dataset --model polyp --split all -o scores",
    "evaluate demo/phantoms/polyps.csv --predictions demo/segment -o delays",
    "rank table.csv -o ranking",
    "export polyp -o exported",
    "models",
]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_only_connections_are_the_tests_own_to_the_viewer(tmp_path, pytestconfig):
    drawn_dataset(tmp_path, patients=2)
    write_clip(tmp_path / "clip.mp4", 4, lesion_in=range(4))
    dicom(tmp_path / "still.dcm", monitor((170, 120, 30)))
    write(tmp_path / "table.csv", "name,iou,fps\na,0.8,20\nb,0.7,40\n")
    (home := tmp_path / "home").mkdir()
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        "calls.txt",
    ]
    done = subprocess.run(
        [*trace, sys.executable, "-c", EVERY_COMMAND, pytestconfig.rootpath / "tests", *COMMANDS],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(home)},  # No variable that silences telemetry.
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    reached = set(re.findall(r"\{sa_family=AF_INET[^}]*", (tmp_path / "calls.txt").read_text()))
    port = done.stdout.split()[-1]
    assert reached == {f'{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr("127.0.0.1")'}
    # Telemetry that is on keeps a device id and a queue here, and may send them later.
    assert not [path for path in home.rglob("*") if path.is_file() and "matplotlib" not in path.parts]
