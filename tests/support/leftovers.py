"""Finding the processes that a test left behind, by a mark in their environment."""

import os
import time

import psutil


def still_running(mark, grace=15, but=None):
    """The processes that inherited `mark`, even those whose parent has gone, after a grace period."""
    deadline = time.monotonic() + grace
    while True:
        found = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("COURSE_TEST_MARK") == mark
            and process.pid not in (os.getpid(), but)
        ]
        if not found or time.monotonic() >= deadline:
            return found
        time.sleep(0.2)
