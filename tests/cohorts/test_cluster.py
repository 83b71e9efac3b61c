import errno
import socket
import time

import pytest

from mucosa.cohorts import cluster
from mucosa.cohorts.cluster import reason, run_jobs
from mucosa.core.errors import MucosaError


def test_a_failed_job_does_not_stop_the_rest():
    outcomes = dict(run_jobs(int, ["1", "x", "3"]))
    assert (outcomes["1"], outcomes["3"]) == (1, 3)
    assert reason(outcomes["x"]).startswith("ValueError: invalid literal")


def test_a_full_disk_stops_the_rest():
    tried = []

    def write(item):
        tried.append(item)
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        list(run_jobs(write, "ab"))
    assert tried == ["a"]


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(MucosaError, match=address):
            list(run_jobs(int, ["1"], address))


def test_losing_the_scheduler_ends_the_jobs_with_a_message(tmp_path):
    pytest.importorskip("distributed")
    from loopback_cluster import loopback_cluster

    with loopback_cluster(tmp_path, workers=1) as (address, _):
        outcomes = run_jobs(time.sleep, ["not a number", 600], address)
        assert isinstance(next(outcomes)[1], TypeError)
    with pytest.raises(MucosaError, match=address):
        next(outcomes)
