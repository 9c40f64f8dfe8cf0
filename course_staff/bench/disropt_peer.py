"""Gradient tracking on ridge regression in the DISROPT package, which needs a real MPI rank for each agent.

DISROPT is by Farina, Camisa, Testa, Notarnicola and Notarstefano.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from course_lib.comm._real.environment import find_mpiexec, local_environment
from course_lib.problems import NeuralRegression


def tracking(
    problem: NeuralRegression, W: np.ndarray, iterations: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The iterates after each step (steps x agents x parameters), and each rank's CPU seconds for each step.

    Agent i gets p·g_i + l2·|w|² as a ready-made quadratic form, whose gradient DISROPT has in closed form.
    """
    p, shares = len(W), problem.share(len(W))
    A = np.concatenate([shares.X, np.ones_like(shares.held)], axis=-1) * shares.held
    P, q = p * A.mT @ A + problem.l2 * np.eye(problem.parameters), -2 * p * A.mT @ shares.y
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), problem.initial_weights()[:, None]
        np.savez(folder / "in.npz", P=P, q=q, W=W, start=start, iterations=iterations, step=step)
        command = [find_mpiexec(), "-n", str(p), sys.executable, "-m", "mpi4py", "-m", __name__, name]
        with subprocess.Popen(command, env=local_environment(p), stdin=subprocess.DEVNULL) as process:
            try:
                failed = process.wait(timeout=300)
            finally:
                process.terminate()  # and not kill, which would give mpiexec no chance to end its ranks
        if failed:
            raise RuntimeError("DISROPT did not finish; run `pip install disropt` and `course doctor`.")
        path, seconds = ([np.load(folder / f"{kind}{i}.npy") for i in range(p)] for kind in ("w", "time"))
    return np.stack(path, axis=1), np.array(seconds)


def _rank(folder: Path) -> None:
    from disropt.agents import Agent
    from disropt.algorithms import GradientTracking
    from disropt.functions import QuadraticForm, Variable
    from disropt.problems import Problem
    from mpi4py import MPI

    me, given = MPI.COMM_WORLD.rank, dict(np.load(folder / "in.npz"))
    W, start, step = given["W"], given["start"], float(given["step"])
    hears, tells = ([int(j) for j in np.flatnonzero(line) if j != me] for line in (W[me], W[:, me]))
    agent = Agent(in_neighbors=hears, out_neighbors=tells, in_weights=W[me].tolist())
    agent.set_problem(Problem(QuadraticForm(Variable(len(start)), given["P"][me], given["q"][me])))
    algorithm = GradientTracking(agent, start)
    path, seconds = [], []
    for _ in range(given["iterations"]):
        MPI.COMM_WORLD.Barrier()  # so that waiting for a late rank is not timed
        began = time.process_time()
        algorithm.iterate_run(step)
        seconds.append(time.process_time() - began)
        path.append(algorithm.get_result().ravel())
    np.save(folder / f"w{me}.npy", path)
    np.save(folder / f"time{me}.npy", seconds)


if __name__ == "__main__":
    _rank(Path(sys.argv[1]))
