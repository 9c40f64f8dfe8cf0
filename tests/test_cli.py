"""`course simulate`, as typed in a terminal."""

import subprocess
import sys

import pytest

from course_lib import cli
from course_lib.comm._real.environment import find_mpiexec, mpi_environment

PI = """
import sys
import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
np.random.seed(comm.Get_rank())
points = np.random.rand(int(sys.argv[2]), 2)
hits = comm.reduce(int(((points**2).sum(1) < 1).sum()), op=MPI.SUM, root=0)
if comm.rank == 0:
    print(4 * hits / len(points) / comm.Get_size())
"""


@pytest.mark.mpi
@pytest.mark.slow
def test_a_script_prints_what_it_does_under_mpiexec(tmp_path, capsys):
    (script := tmp_path / "pi.py").write_text(PI)
    words = ["-n", "3", str(script), "-n", "1000"]
    command = [find_mpiexec(), *words[:2], sys.executable, *words[2:]]
    real = subprocess.check_output(command, env=mpi_environment(), text=True, timeout=120)
    assert cli.main(["simulate", *words]) == 0
    assert capsys.readouterr().out == real


def test_a_hang_is_explained_and_drawn(tmp_path, capsys):
    (script := tmp_path / "hang.py").write_text("from mpi4py import MPI\nMPI.COMM_WORLD.recv()\n")
    assert cli.main(["simulate", "-n", "2", "--timeline", str(tmp_path / "run.png"), str(script)]) == 1
    assert "hang.py, line 2: MPI.COMM_WORLD.recv()" in capsys.readouterr().err
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "ranks", "words"), [(None, 2, "no script"), ("(", 2, "SyntaxError"), ("", 0, "ranks")]
)
def test_bad_input(tmp_path, capsys, text, ranks, words):
    if text is not None:
        (tmp_path / "s.py").write_text(text)
    assert cli.main(["simulate", "-n", str(ranks), str(tmp_path / "s.py")]) == 1
    assert words in capsys.readouterr().err
