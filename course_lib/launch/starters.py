"""A program, a graph and a table for a student to edit, which the tour's last experiments read."""

import io
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.datasets import load_wine

from course_lib._plumbing import atomic

PROGRAM = '''\
"""Estimate pi from the share of random darts that land in a quarter circle."""

from random import seed, uniform

from mpi4py import MPI

comm = MPI.COMM_WORLD
darts = 20_000  # for each rank

seed(comm.rank)  # or all ranks might throw the same darts
hits = sum(uniform(0, 1) ** 2 + uniform(0, 1) ** 2 < 1 for _ in range(darts))
total = comm.allreduce(hits)
if comm.rank == 0:
    print("pi is about", 4 * total / (darts * comm.size))
'''


def write_starters(folder: str | Path) -> None:
    """Write program.py, links.txt and samples.csv to `folder`, except any that is already there."""
    links = "".join(f"{u} - {v}\n" for u, v in nx.florentine_families_graph().edges)
    wine, table = load_wine(), io.StringIO()
    np.savetxt(table, wine.data, "%g", ",", header=",".join(wine.feature_names), comments="")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in {"program.py": PROGRAM, "links.txt": links, "samples.csv": table.getvalue()}.items():
        if not (path := Path(folder, name)).exists():
            atomic.write(path, text.encode())
        print(path)
