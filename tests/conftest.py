"""Fixtures for the tests that start kernels, servers and ranks."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest
from leftovers import still_running

# Set before NumPy loads: BLAS threads only slow down the small problems here.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell starts a background job with interrupts ignored, and the tests that send one would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def survivors(monkeypatch):
    """A function that lists the processes started during this test that still run after a grace period."""
    mark = uuid.uuid4().hex
    monkeypatch.setenv("COURSE_TEST_MARK", mark)
    yield functools.partial(still_running, mark)
    for process in still_running(mark, grace=0):
        with contextlib.suppress(psutil.Error):
            process.kill()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Empty Jupyter and IPython folders in place of the user's own."""
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name))
    return tmp_path


@pytest.fixture(scope="session")
def serve():
    """A context manager that runs the real `course lab` on a folder and gives (process, server record)."""

    @contextlib.contextmanager
    def served(folder, private, *options):
        names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        environment = {**os.environ, **{name: str(private / name) for name in names}}
        command = [sys.executable, "-m", "course_lib", "lab", str(folder), "--no-browser", "--port", "0"]
        log = private / "server.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, *options], env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        try:
            deadline = time.monotonic() + 120
            record = private / "JUPYTER_RUNTIME_DIR" / f"jpserver-{process.pid}.json"
            while not (record.exists() and record.read_text().endswith("}")):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield process, json.loads(record.read_text())
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()

    return served
