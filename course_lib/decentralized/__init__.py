"""Training with no server: agents on a graph, each talking only to its neighbours."""

from course_lib.decentralized import baselines, matcha, mixing, networks, step_sizes, surrogates
from course_lib.decentralized._training.history import Diverged, History, Training
from course_lib.decentralized._training.observer import combine_next
from course_lib.decentralized._training.surrogate_check import check_surrogate
from course_lib.decentralized.next import train_next
from course_lib.decentralized.own_surrogates import Quadratic, Share, SurrogateError, own_minimiser
from course_lib.decentralized.sgd import combine, train_sgd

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
