"""What `ExpressionBoard` steps through: the two sweeps, and the optimiser's replacements."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from course_lib import rewrite as rw
from course_lib.rewrite import Step, Variable
from course_lib.rewrite.gradient import RULES
from course_lib.viz.boards.expression_reader import Parsed
from course_lib.viz.expressions import operations
from course_lib.viz.figure import counted

Numbers = dict[Variable, np.ndarray]


@dataclass(frozen=True)
class Frame:
    output: Variable
    caption: str
    added: Collection[Variable] = ()
    doomed: Collection[Variable] = ()
    notes: Mapping[Variable, str] = field(default_factory=dict)  # what follows a node's label


def evaluate(output: Variable, known: Numbers) -> Numbers:
    """The value of every node that `output` needs."""
    values = dict(known)
    for node in rw.toposort([output]):
        if node not in values:
            values[node] = node.op.perform(*[values[x] for x in node.inputs]) if node.inputs else node.value
    return values


def slopes(output: Variable, values: Numbers, add_up: bool) -> list[tuple[Variable, Numbers]]:
    """The slopes of the sum of `output`, at the start and after each operation has passed its own back."""
    nodes, moving = rw.toposort([output]), set[Variable]()
    for node in nodes:
        if node.op.name == "input" or not moving.isdisjoint(node.inputs):
            moving.add(node)
    slope = {output: np.ones(values[output].shape)}
    history = [(output, dict(slope))]
    for node in reversed(nodes):
        if node in slope and node in moving and node.op.name in RULES:
            for x, sent in zip(
                node.inputs, RULES[node.op.name](rw.constant(slope[node]), node, *node.inputs)
            ):
                if sent is not None and x in moving:
                    part = np.broadcast_arrays(evaluate(sent, values)[sent], values[x])[0]
                    repeated = tuple(axis for axis, n in enumerate(values[x].shape) if n == 1)
                    slope[x] = part.sum(repeated, keepdims=True) + (slope.get(x, 0) if add_up else 0)
            history.append((node, dict(slope)))
    return history


def forward_frames(parsed: Parsed) -> list[Frame]:
    output, values = parsed.output, evaluate(parsed.output, parsed.given)
    notes = {
        x: "= ?" if x.inputs else f"= {written(v)}" for x, v in values.items() if x.op.name != "constant"
    }
    frames = [Frame(output, "At the start only the inputs have values.", notes=dict(notes))]
    for node in filter(lambda node: node.inputs, values):
        notes[node] = f"= {written(values[node])}"
        operands = ", ".join(written(values[x], 9) for x in node.inputs)
        caption = f"★ {node.label}({operands}) = {written(values[node], 9)}."
        frames.append(Frame(output, caption, [node], notes=dict(notes)))
    return frames


def backward_frames(parsed: Parsed, add_up: bool) -> list[Frame]:
    output, values = parsed.output, evaluate(parsed.output, parsed.given)
    frames, before = list[Frame](), Numbers()
    with np.errstate(all="ignore"):
        history = slopes(output, values, add_up)
    for node, slope in history:
        changes = " and of ".join(
            f"{x.label} from {written(before.get(x, 0), 9)} to {written(slope[x], 9)}"
            for x in dict.fromkeys(node.inputs)
            if slope.get(x) is not before.get(x)
        )
        caption = f"★ {node.label} changes the slope of {changes or 'no input'}."
        if not frames:
            caption = (
                f"The sweep starts from a slope δ of 1 at {'each element of ' * bool(node.ndim)}the output."
            )
        shown = [x for x in values if x.op.name != "constant"]
        notes = {x: f"= {written(values[x])}, δ = {written(slope.get(x, 0))}" for x in shown}
        frames.append(Frame(output, caption, [node] if frames else [], notes=notes))
        before = slope
    return frames


def rewriting_frames(steps: Sequence[Step], subject: str) -> list[Frame]:
    frames = []
    for k, step in enumerate(steps):
        (output,) = step.outputs
        done = f"★ {step.rewrite} leaves" if k else f"{subject} starts with"
        after = f"Next, {steps[k + 1].rewrite} removes ✘." if k + 1 < len(steps) else "No rewrite applies."
        caption = f"{done} {counted(operations(output), 'operation')}. {after}"
        frames.append(Frame(output, caption, step.added, step.doomed))
    return frames


def written(value: np.ndarray | float, most: int = 3) -> str:
    """An array's numbers, or its shape if it has more than `most`."""
    array = np.asarray(value)
    if array.size > most:
        return f"array({'×'.join(map(str, array.shape))})"
    if array.ndim:
        return f"[{', '.join(written(part, most) for part in array)}]"
    return str(array) if array.dtype == bool else f"{array.item() + 0:.4g}"
