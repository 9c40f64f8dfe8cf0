"""Ranks share nothing but imported modules, and a run leaves the process as it was."""

import dataclasses
import enum
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from course_lib.comm import RankError, simulate, simulate_script

seen = []


class Side(enum.Enum):
    LEFT = 1


@dataclasses.dataclass
class Point:
    x: int
    made = 0

    def note(self):
        Point.made += 1
        seen.append(self.x)


def test_globals_classes_arguments_and_messages_are_copies():
    def program(comm, given):
        given.append(comm.rank)
        Point(comm.rank).note()
        point, side = comm.sendrecv((Point(comm.rank), Side.LEFT), 1 - comm.rank)
        return seen, given, Point.made, type(point) is Point and side is Side.LEFT, point

    given = []
    assert simulate(program, 2, (given,)).results == [
        ([0], [0], 1, True, Point(1)),
        ([1], [1], 1, True, Point(0)),
    ]
    assert (seen, given, Point.made) == ([], [], 0)
    Point(5).note()
    assert seen.pop() == 5


def test_the_process_is_left_as_it_was():
    def snapshot():
        return sys.stdout, time.sleep, np.random.rand, random.getstate(), np.random.get_state()[1].tolist()

    before = snapshot()
    with pytest.raises(RankError):
        simulate(lambda comm: (np.random.seed(1), random.seed(1), 1 / 0), 2)
    assert snapshot() == before


def test_output_is_kept_by_rank(capsys):
    run = simulate(lambda comm: print("I am", comm.rank), 2)
    assert run.output == ["I am 0\n", "I am 1\n"]
    simulate(lambda comm: print("unseen"), 2, echo=False)
    assert capsys.readouterr().out == "I am 0\nI am 1\n"


def test_a_script_has_its_own_main_module_on_each_rank(tmp_path):
    (tmp_path / "beside_it.py").write_text(
        "from mpi4py import MPI\ncomm = MPI.COMM_WORLD\ndef me(): return comm.Get_rank()\n"
    )
    (script := tmp_path / "script.py").write_text(
        "import sys, beside_it\n"
        "from mpi4py.MPI import COMM_WORLD as comm\n"
        "class Box: pass\n"
        "if __name__ == '__main__':\n"
        "    print(beside_it.me(), type(comm.bcast(Box())) is Box, sys.argv.pop())\n"
        "    sys.exit(0)\n"
    )
    assert simulate_script(script, 2, ["word"]).output == ["0 True word\n", "1 True word\n"]


def test_each_rank_imports_the_modules_beside_a_script_afresh(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/dice.py").write_text(
        "import numpy as np\nfrom mpi4py import MPI\nnp.random.seed(0)\nrank = MPI.COMM_WORLD.rank\n"
        "MPI.COMM_WORLD.Barrier()\n"
    )
    (script := tmp_path / "script.py").write_text(
        "import numpy as np, scale\nfrom parts import dice\n"
        "print(dice.rank, scale.BY * np.random.randint(1000))\n"
    )
    first = np.random.RandomState(0).randint(1000)
    for by in (1, 1000):
        (tmp_path / "scale.py").write_text(f"BY = {by}\n")
        assert simulate_script(script, 3).output == [f"{rank} {by * first}\n" for rank in range(3)]
    assert not {"scale", "parts", "parts.dice"} & set(sys.modules)


def test_a_shared_module_may_not_remember_a_rank(tmp_path, monkeypatch):
    (tmp_path / "installed").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "installed")
    (tmp_path / "installed/remembers.py").write_text("from mpi4py import MPI\nrank = MPI.COMM_WORLD.rank\n")
    (script := tmp_path / "script.py").write_text("import remembers\n")
    with pytest.raises(RankError, match="ranks share imported modules"):
        simulate_script(script, 2)


def test_the_simulator_never_starts_mpi():
    code = """
import sys
from course_lib.comm import MPI, simulate
op, comm = MPI.MAX, MPI.COMM_WORLD
def program(_):
    from mpi4py import MPI as theirs
    return comm.allreduce(comm.rank, op) + theirs.COMM_WORLD.size
print(simulate(program, 3).results, "mpi4py.MPI" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[5, 5, 5] False\n"
