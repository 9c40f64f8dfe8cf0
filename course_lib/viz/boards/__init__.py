"""Boards: pictures that you edit by hand, and whose values are ordinary Python data."""

from course_lib.viz.boards.conflict.board import ConflictBoard
from course_lib.viz.boards.expression import ExpressionBoard
from course_lib.viz.boards.player import RunPlayer
from course_lib.viz.boards.surrogate import SurrogateBoard
from course_lib.viz.boards.surrogate_models import Losses
from course_lib.viz.boards.topology.board import TopologyBoard

__all__ = ["ConflictBoard", "ExpressionBoard", "Losses", "RunPlayer", "SurrogateBoard", "TopologyBoard"]
