"""Contenders that take turns on the same inputs, and the table of their speeds against the peer's best."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from common import machine, parser, print_table

PEER = "YOLO26n-sem"


def race_parser(description: str | None) -> argparse.ArgumentParser:
    options = parser(description)
    options.add_argument("--peer-python", default=".venv-peer/bin/python", help="made by `make peer`")
    options.add_argument("--model", action="append", help="may be repeated")
    options.add_argument("--rounds", type=int, default=3)
    return options


def peers(python: str, scratch: str) -> dict[str, list]:
    script = Path(__file__).with_name("peer.py")
    return {f"{PEER}, {name}": [python, script, name.lower(), scratch] for name in ("ONNX", "OpenVINO")}


def take_turn(worker: subprocess.Popen, path: Path) -> float:
    time.sleep(0.3)  # The last contender's threads spin for a moment.
    print(path, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def race(commands: dict[str, list], inputs: dict[str, Path], warm_up: Path, rounds: int) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = {name: subprocess.Popen(command, **pipes) for name, command in commands.items()}
    for worker in workers.values():
        take_turn(worker, warm_up)
    measured = {(name, kind): [] for kind in inputs for name in workers}
    for _ in range(rounds):
        for (name, kind), rates in measured.items():
            rates.append(take_turn(workers[name], inputs[kind]))
    for worker in workers.values():
        worker.communicate()
    rate = {key: statistics.median(rates) for key, rates in measured.items()}
    best = {kind: max(rate[name, kind] for name in workers if name.startswith(PEER)) for kind in inputs}
    print(machine(), end="\n\n")
    print_table(
        ["Frames a second (times the peer's best)", *inputs],
        [
            [name, *(f"{rate[name, kind]:.0f} ({rate[name, kind] / best[kind]:.2f}x)" for kind in inputs)]
            for name in workers
        ],
    )
