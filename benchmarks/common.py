"""What the benchmarks share: the data folder, the machine's name, tables, and whole-process measurements."""

import argparse
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

MUCOSA = [sys.executable, "-m", "mucosa"]


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public datasets")
    return arguments


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return f"{platform.processor()}, {os.cpu_count()} cores"
    fields = dict(
        map(str.strip, line.split(":", 1)) for line in cpuinfo.read_text().splitlines() if ":" in line
    )
    flags = [
        flag for flag in ("avx2", "avx512_vnni", "avx512_bf16") if flag in fields.get("flags", "").split()
    ]
    return f"{fields.get('model name')}, {len(os.sched_getaffinity(0))} cores ({', '.join(flags)})"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([columns, ["---"] * len(columns)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def measure(command: Sequence[object]) -> tuple[float, float]:
    """Run a command; return its seconds and its peak memory in MB. Linux only."""
    # A small go-between starts it, because a child's peak includes the memory of the process that forks it.
    watcher = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run([sys.executable, "-c", watcher, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes
