"""Ending a process with all that it started, and counting cores."""

import os
import subprocess
import sys

import psutil
import pytest

from course_lib._processes import core_numbers, family, kill_tree, usable_cores

# Each sleeper holds the pipe, which therefore reaches its end only when they have all died.
PARENT = """
import subprocess, sys
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(900)"]
print(subprocess.Popen(sleep, start_new_session={own_session}).pid, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("orphan", [False, True])
def test_a_child_dies_in_a_session_of_its_own_or_as_an_orphan(orphan):
    command = [sys.executable, "-S", "-c", PARENT.format(own_session=not orphan)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        if orphan:
            parent.stdin.close()
            parent.wait()
        assert child in family([parent.pid])
        kill_tree(parent.pid)
        assert parent.stdout.read() == b""
    assert psutil.Process() not in family([os.getpid()])


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot pin")
def test_only_the_allowed_cores_count():
    allowed = os.sched_getaffinity(0)
    assert core_numbers() == sorted(allowed)
    os.sched_setaffinity(0, [max(allowed)])
    try:
        assert (core_numbers(), usable_cores()) == ([max(allowed)], 1)
    finally:
        os.sched_setaffinity(0, allowed)
