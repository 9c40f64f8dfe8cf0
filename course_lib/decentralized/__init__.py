"""Training with no server: agents on a graph, each talking only to its neighbours.

The algorithms are at the top of `sgd.py`, `matcha.py`, `next.py` and `baselines.py`.
"""

from course_lib.decentralized import baselines, matcha, mixing, networks, step_sizes, surrogates
from course_lib.decentralized._training.history import Diverged, History, Training
from course_lib.decentralized._training.measures import combine
from course_lib.decentralized._training.own_minimiser import own_minimiser
from course_lib.decentralized._training.surrogate_check import check_surrogate
from course_lib.decentralized.next import train_next
from course_lib.decentralized.own_surrogates import Quadratic, Share, SurrogateError
from course_lib.decentralized.sgd import train_sgd

combine_next = combine

__all__ = [
    "Diverged",
    "History",
    "Quadratic",
    "Share",
    "SurrogateError",
    "Training",
    "baselines",
    "check_surrogate",
    "combine",
    "combine_next",
    "matcha",
    "mixing",
    "networks",
    "own_minimiser",
    "step_sizes",
    "surrogates",
    "train_next",
    "train_sgd",
]
