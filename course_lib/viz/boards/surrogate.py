"""A board on which to drag the point of linearisation and τ, and to race surrogates of your own."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import TypedDict

import networkx as nx
import numpy as np

from course_lib._plumbing.arguments import whole_number
from course_lib.decentralized import History, networks, train_next
from course_lib.decentralized.own_surrogates import Own
from course_lib.problems import NeuralRegression
from course_lib.problems.supervised import Supervised
from course_lib.viz.boards import surrogate_drawing as draw
from course_lib.viz.boards._frame.board import Board, Gesture
from course_lib.viz.boards._frame.markup import Content, button, slider, tag
from course_lib.viz.boards.surrogate_models import GRID, REACH, Losses, Models, Slice, describe, models

TARGET = 0.5  # of the example, whose network is tanh v
MOST_OWN, MOST_WEIGHTS, MOST_SLOPES = 3, 500, 2_000_000  # a slope is an entry of the whole Jacobian


class Setting(TypedDict):
    point: float
    tau: float
    agent: int
    weight: int
    among: list[int]  # how many agents and weights there are, so that another problem starts afresh


class SurrogateBoard(Board[Setting]):
    """The cost as a function of one weight, with an agent's models of it and their minimisers.

    problem  By default, the loss (½ − tanh v)². Or `Losses` in one parameter. Or a `NeuralRegression` or a
             `Classification`, on which the surrogates also race.
    mine     A function `mine(share, w)`, as `train_next` takes it, or a list of up to three.
    graph    Who talks to whom in the race: by default, a ring of eight. It takes `steps` steps of γ = `step`.
    """

    hint = "Drag w, or use the arrow keys on it, and slide τ. Press a minimiser to move w there."

    def __init__(
        self,
        problem: Supervised | Losses | None = None,
        mine: Own | Sequence[Own] = (),
        *,
        point: float | None = None,
        tau: float | None = None,
        graph: networks.Links | None = None,
        step: float | None = None,
        steps: int = 100,
    ) -> None:
        self._mine, self._racing = _named(mine), isinstance(problem, Supervised)
        self._names, self._steps = ["partial", "full", *self._mine], whole_number("steps", steps)
        agents, self._start, usual = 1, np.zeros(1), 0.5
        if isinstance(problem, Supervised):
            _check_size(problem)
            self._links = nx.cycle_graph(min(8, len(problem.y))) if graph is None else graph
            first = train_next(problem, self._links, "full", 0, step=step)  # the library's defaults
            agents, self._start, self._step = first.agents, problem.initial_weights(0), first.step
            usual = 2.0 ** math.ceil(math.log2(first.tau or 1))
        elif isinstance(problem, Losses) and not self._mine:
            agents = len(problem.at(0.0)[0])
        elif problem is None:  # one hidden unit, whose other three weights make it tanh v
            problem = NeuralRegression([[1.0]], [TARGET], hidden=(1,), l2=0, standardise=False)
            self._start = np.array([0.0, 0, 1, 0])
        else:
            raise TypeError("Write SurrogateBoard(problem, mine), with a NeuralRegression or Classification.")
        self._problem = problem
        self._drawn_weight, self._modelled = -1, dict[str, object]()
        self._raced, self._runs, self._lost = math.nan, dict[str, History](), dict[str, str]()
        example = Setting(
            point=self._first_point(0) if point is None else _point(point),
            tau=usual if tau is None else _tau(tau),
            agent=0,
            weight=0,
            among=[agents, len(self._start) if self._racing else 1],
        )
        super().__init__(example)
        if self._racing:
            self._race()
            self.refresh()

    @property
    def point(self) -> float:
        """The point of linearisation: the value of the weight that moves."""
        return self.drawing["point"]

    @point.setter
    def point(self, value: float) -> None:
        self.assign({**self.drawing, "point": _point(value)})

    @property
    def tau(self) -> float:
        return self.drawing["tau"]

    @tau.setter
    def tau(self, value: float) -> None:
        self.assign({**self.drawing, "tau": _tau(value)})

    @property
    def agent(self) -> int:
        """Whose surrogates are drawn."""
        return self.drawing["agent"]

    @agent.setter
    def agent(self, value: int) -> None:
        self.assign({**self.drawing, "agent": _one_of("agent", value, self.example["among"][0])})

    @property
    def weight(self) -> int:
        """Which weight moves. The others stay at `problem.initial_weights(0)`."""
        return self.drawing["weight"]

    @weight.setter
    def weight(self, value: int) -> None:
        self.assign(self._with_weight(value))

    @property
    def minimisers(self) -> dict[str, float]:
        """Where each model is lowest as that weight moves. They follow from the values above."""
        with self._lock:
            return {name: each.best for name, each in self._models().found.items() if each.best is not None}

    @property
    def runs(self) -> dict[str, History]:
        """The race at the present τ, without any run that failed."""
        if not self._racing:
            raise ValueError("A race needs data: write SurrogateBoard(problem, mine).")
        with self._lock:
            self._race()
            self.refresh()
            return dict(self._runs)

    def controls(self) -> Content:
        (agents, weights), power = self.example["among"], math.log2(self.tau)
        middle = round(math.log2(self.example["tau"]))
        low, high = min(middle - 6, math.floor(power)), max(middle + 6, math.ceil(power))
        return [
            slider("tau", "τ", power, low, high, 0.25, f"{self.tau:.4g}"),
            slider("agent", "Agent", self.agent, 0, agents - 1) if agents > 1 else None,
            slider("weight", "Weight", self.weight, 0, weights - 1) if weights > 1 else None,
            button("race", "Race", self._raced != self.tau) if self._racing else None,
        ]

    def picture(self) -> Content:
        at, names, stale = self._models(), self._names, self._racing and self._raced != self.tau
        title, label = f"The cost U, and agent {self.agent}'s models of it", "weight v"
        if self._racing:
            side = draw.race(self._runs, names, self._steps, f"The race: cost U, with τ = {self._raced:.4g}")
            label = f"value of weight {self.weight}, with the others at their start"
        elif isinstance(self._problem, Losses):
            side = draw.own_loss(self._losses[:, self.agent], at, names, self.point, self.agent)
        else:
            side, title = draw.tangent(self.point, TARGET), "The loss (y − tanh v)², and its surrogates"
        main = draw.cost(self._costs, at, names, self.point, title, label)
        return [tag("g", draw.key(names)), tag("g", side, opacity=0.35 if stale else None), main]

    def caption(self) -> str:
        moves = ", ".join(f"{name} goes to {best:.3g}" for name, best in self.minimisers.items())
        words = f"From w = {self.point:g} with τ = {self.tau:.4g}, {moves}. "
        words += f"The solid curve is lowest near {GRID[np.nanargmin(self._costs)]:.2f}."
        faults = self._models().faults
        if self._racing and self._raced != self.tau:
            words += " Press Race to train with this τ."
        elif self._racing:
            ends = ", ".join(f"{name} {run.cost[-1]:.4g}" for name, run in self._runs.items())
            words += f" Cost after {self._steps} steps: {ends}." * bool(ends)
            faults = self._lost | faults
        return "".join(f"⚠ {name}: {fault} " for name, fault in faults.items()) + words

    def act(self, gesture: Gesture) -> None:
        kind, name, now = gesture.kind, gesture.id, self.drawing
        on_plot = kind == "press" and not name and gesture.x < draw.MAIN[1] + 20 and gesture.y > draw.TOP
        if on_plot or (name == "point" and kind in ("drag", "drop", "press")):
            point = draw.weight_at(gesture.x)
            if kind == "press" and name:  # the handle may cover a minimiser
                point = _point(
                    round(min([self.point, *self.minimisers.values()], key=lambda v: abs(v - point)), 4)
                )
            self.change({**now, "point": point}, finished=kind != "drag")
        elif kind == "press" and name.startswith("best"):
            best = self.minimisers.get(self._names[int(name[4:])], self.point)
            self.change({**now, "point": _point(round(best, 4))})
        elif kind == "press" and name == "race":
            self._race()
        elif kind == "set":
            number = float(gesture.value)
            if name == "tau":
                slid: Setting = {**now, "tau": float(f"{2**number:.3g}") if number % 1 else 2**number}
            else:
                slid = self._with_weight(int(number)) if name == "weight" else {**now, "agent": int(number)}
            self.change(slid)

    def _first_point(self, weight: int) -> float:
        return round(float(np.clip(self._start[weight], -REACH, REACH)), 2)

    def _with_weight(self, weight: int) -> Setting:
        weight = _one_of("weight", weight, self.example["among"][1])
        return {**self.drawing, "weight": weight, "point": self._first_point(weight)}

    def _models(self) -> Models:
        if self._drawn_weight != self.weight:
            problem, agents = self._problem, self.example["among"][0]
            self._line: Losses | Slice = (
                problem
                if isinstance(problem, Losses)
                else Slice(problem, agents, self._start, self.weight, self._mine)
            )
            losses, _, penalties = zip(*map(self._line.at, GRID))
            self._losses, self._costs = np.array(losses), np.sum(losses, axis=1) + penalties
            self._drawn_weight = self.weight
        if self._modelled != self.drawing:
            self._at = models(self._line, self.point, self.tau, self.agent)
            self._modelled = dict(self.drawing)
        return self._at

    def _race(self) -> None:
        if self._raced == self.tau or not isinstance(self._problem, Supervised):
            return
        runs, lost, every = {}, {}, max(1, self._steps // 50)
        for name in self._names:
            arguments = self._problem, self._links, self._mine.get(name, name), self._steps
            try:
                runs[name] = train_next(*arguments, step=self._step, tau=self.tau, every=every)
            except Exception as error:  # a student's function can fail in any way
                lost[name] = describe(error)
        self._raced, self._runs, self._lost = self.tau, runs, lost


def _named(mine: Own | Sequence[Own]) -> dict[str, Own]:
    given = list(mine) if isinstance(mine, Sequence) else [mine]
    if len(given) > MOST_OWN or not all(map(callable, given)):
        raise TypeError(f"mine must be a function mine(share, w), or a list of at most {MOST_OWN}.")
    named: dict[str, Own] = {}
    for each in given:
        name = getattr(each, "__name__", "mine").replace("<lambda>", "mine")
        while name in (*named, "partial", "full"):
            name += "′"
        named[name] = each
    return named


def _check_size(problem: Supervised) -> None:
    if problem.parameters > MOST_WEIGHTS:
        raise ValueError(
            f"The board takes {MOST_WEIGHTS} weights, not {problem.parameters}: narrow `hidden`."
        )
    if len(problem.y) > (most := MOST_SLOPES // (problem.parameters * problem.sizes[-1])):
        raise ValueError(
            f"For this network the board takes {most:,} rows, not {len(problem.y):,}: use fewer."
        )


def _point(value: float) -> float:
    if not isinstance(value, Real) or not abs(value) <= REACH:
        raise ValueError(f"The point must be a number from {-REACH:g} to {REACH:g}, not {value!r}.")
    return float(value)


def _tau(value: float) -> float:
    if not isinstance(value, Real) or not 1e-12 <= value <= 1e12:
        raise ValueError(f"tau must be a positive number, from 1e-12 to 1e12, not {value!r}.")
    return float(value)


def _one_of(name: str, value: int, count: int) -> int:
    if (index := whole_number(name, value, least=0)) >= count:
        raise ValueError(f"{name} must be from 0 to {count - 1}, not {value}.")
    return index
