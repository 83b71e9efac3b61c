"""A real Dask scheduler and worker processes that listen on the loopback address alone."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client, LocalCluster

LOOPBACK = "127.0.0.1"


@contextmanager
def loopback_cluster(scratch, workers=2, threads=1):
    """Yield the scheduler's address and the workers' processes. Workers can import modules in `tests/`."""
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(
                n_workers=0, host=LOOPBACK, protocol="tcp://", dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
            )
        )  # fmt: skip
        command = [
            sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address,
            "--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard", "--no-nanny",
            "--nthreads", str(threads), "--memory-limit", "0", "--local-directory", str(scratch),
        ]  # fmt: skip
        paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        environment = {**os.environ, "PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
        processes = [subprocess.Popen(command, env=environment) for _ in range(workers)]
        for process in processes:
            stack.callback(process.wait)
            stack.callback(process.kill)
        with Client(cluster, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=600)
        yield cluster.scheduler_address, processes
