"""A ConflictBoard's picture: the two graphs above, and the components and the cores' lanes below.

An element's id is a letter and its numbers: u3 and n3 are update 3 in the two graphs, p1 is parameter 1,
t3-1 is the line between them, and c0-3 is a conflict. Below, g3 and s3 are update 3's two blocks.
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass

from course_lib.viz.boards._frame.markup import Content, tag
from course_lib.viz.boards.conflict.pattern import Pattern, batch, batch_components
from course_lib.viz.figure import colour, counted, ink_on

SAMPLE, COMPONENTS, CORES, BARRIER = STAGES = range(4)
RADIUS = 12  # of a node
UPPER, LOWER = 52, 192  # the heights of the bipartite graph's rows
CENTRE, RING = complex(745, 131), 90
TRAY, LANES, LEFT = 252, 282, 84  # the heights of the components and the first lane, and where both begin


@dataclass
class Scene:
    pattern: Pattern
    chosen: set[str]  # the ids of what is selected
    step: int | None  # there is one for each stage of each batch; None shows the finished schedule

    def __post_init__(self) -> None:
        self.plan, self.count = self.pattern.schedule, len(self.pattern.touches)
        last = len(STAGES) * len(self.plan.loads) - 1
        self.batch, self.stage = divmod(last if self.step is None else self.step, len(STAGES))
        self.shown = list(range(self.count)) if self.step is None else batch(self.plan, self.batch)
        placed = (self.batch + (self.stage >= CORES)) * self.plan.batch_size
        cores = self.plan.component_cores[self.plan.labels[:placed]]
        self.core = dict(zip(self.plan.order.tolist(), cores.tolist()))  # of the updates that have one so far

    def draw(self) -> Content:
        return tag("g", tag("g", self.bipartite()), tag("g", self.ring()), self.below(), class_="conflicts")

    def story(self) -> str:
        """The picture in words."""
        pattern, plan, loads = self.pattern, self.plan, self.plan.loads[self.batch]
        if self.step is None:
            return (
                f"{counted(self.count, 'update')} with {counted(len(pattern.conflicts), 'conflict')}, in "
                f"{counted(len(pattern.components), 'component')}; Δ = {max(pattern.degrees)}. "
                f"With batches of {plan.batch_size} on {counted(plan.cores, 'core')}, the simulated time is "
                f"{plan.loads.max(axis=1).sum():g}, against {plan.loads.sum():g} in serial: "
                f"a speed-up of {plan.speed_up:.2f}×."
            )
        groups = batch_components(plan, self.batch)
        costs = ", ".join(str(self.cost(*group)) for group in groups)
        stories = [
            f"sample: {', '.join(map(str, self.shown))}, in that order.",
            f"components: only the conflicts within the batch count. "
            f"It has {counted(len(groups), 'component')}, of cost {costs}.",
            "cores: each component goes whole to the least loaded core, heaviest first. "
            f"The loads are {', '.join(f'{load:g}' for load in loads)}.",
            f"barrier: all wait (dotted) for the busiest core, whose load is {loads.max():g}.",
        ]
        return f"Batch {self.batch}, {stories[self.stage]}"

    def bipartite(self) -> Iterator[Content]:
        names, touches = self.pattern.names, self.pattern.touches
        yield _text(4, 12, f"Bipartite graph: {counted(sum(map(len, touches)), 'edge')}", "title")
        yield _text(4, UPPER - 22, "updates"), _text(4, LOWER + 24, "parameters")
        tops, bottoms = ([4 + 560 * (i + 0.5) / n for i in range(n)] for n in (self.count, len(names)))
        for u, row in enumerate(touches):
            for j in row:  # a line keeps to the space between the rows, so it crosses no node
                path = f"M{tops[u]:.1f} {UPPER + RADIUS}L{bottoms[j]:.1f} {LOWER - RADIUS}"
                said = f"Cut the line from update {u} to {names[j]}"
                yield self.link(f"t{u}-{j}", path, said, f"u{u} p{j}", u in self.shown, tabindex=-1)
        for u, x in enumerate(tops):
            yield self.update("u", u, complex(x, UPPER))
        room = 560 / len(names) - 4
        for j, (name, x) in enumerate(zip(names, bottoms)):
            fits = int(room / 8)
            label = name if len(name) <= fits else f"{name[: (fits - 1) // 2]}…{name[-(fits // 2) :]}"
            width = min(room, max(2 * RADIUS, 7.5 * len(label) + 10))
            users = [u for u, row in enumerate(touches) if j in row]
            shapes = tag("rect", x=-width / 2, y=-RADIUS, width=width, height=2 * RADIUS, rx=3, class_="box")
            lights = " ".join(f"t{u}-{j} u{u} n{u}" for u in users)
            active = self.step is None or any(u in self.shown for u in users)
            content = shapes, tag("text", label), tag("title", name)
            yield self.node(f"p{j}", complex(x, LOWER), content, f"Parameter {name}", lights, active)

    def ring(self) -> Iterator[Content]:
        conflicts, degrees, n = self.pattern.conflicts, self.pattern.degrees, self.count
        yield _text(
            620, 12, f"Conflict graph: {counted(len(conflicts), 'edge')}, Δ = {max(degrees)}", "title"
        )
        at = [CENTRE - 1j * RING * cmath.exp(2j * cmath.pi * u / n) for u in range(n)]
        for (u, v), shared in conflicts.items():
            # On a crowded ring a chord bends inwards, round the nodes between its ends.
            bend = 0.5 if n > 8 and v - u not in (1, n - 1) else 1
            via = CENTRE + bend * ((at[u] + at[v]) / 2 - CENTRE)
            path = f"M{_point(at[u])}Q{_point(via)} {_point(at[v])}"
            said = f"Updates {u} and {v} both touch {self.pattern.named(shared)}"
            active = u in self.shown and v in self.shown and self.stage != SAMPLE
            yield self.link(f"c{u}-{v}", path, said, causes(self.pattern, u, v), active)
        for u in range(n):
            if degrees[u] == max(degrees) > 0:
                yield tag("circle", cx=at[u].real, cy=at[u].imag, r=RADIUS + 4, class_="worst")
            yield self.update("n", u, at[u])

    def below(self) -> Content:
        """The blocks keep their parent and their order in the page, so that each glides to its lane."""
        marks: list[Content] = []
        groups = self.pattern.components if self.step is None else batch_components(self.plan, self.batch)
        groups = [self.shown] if self.stage == SAMPLE else groups
        marks.append(_text(4, TRAY, "components" if self.step is None else f"batch {self.batch}"))
        blocks: dict[str, Content] = {}
        x, barriers = LEFT + 3, ""
        for group in groups:
            if self.stage != SAMPLE:
                marks.append(
                    tag("rect", x=x - 3, y=TRAY - 13, width=26 * len(group) + 6, height=26, class_="group")
                )
            if self.stage != SAMPLE and self.step is not None:
                marks.append(_text(x - 3, TRAY + 21, f"cost {self.cost(*group)}", "small"))
            for u in group:
                id = f"g{u}" if u in self.core else f"s{u}"
                blocks[id] = self.block(id, u, complex(x + 13, TRAY), 26, 20)
                x += 26
            x += 14

        spans, height = self.plan.loads.max(axis=1), min(28, 96 / self.plan.cores)
        unit, start, bottom = 806 / max(spans.sum(), 10), float(LEFT), LANES + height * self.plan.cores
        rows = [LANES + height * (core + 0.5) for core in range(self.plan.cores)]
        marks.append([_text(4, y, f"core {core}") for core, y in enumerate(rows)])
        marks.append(
            _text(LEFT, bottom + 9, "simulated time: one unit for each parameter touched →", "small")
        )
        for b, shares in enumerate(self.plan.batches[: self.batch + (self.stage >= CORES)]):
            end, over = start + unit * spans[b], b < self.batch or self.stage == BARRIER
            for y, share in zip(rows, shares):
                now = start
                for u in share.tolist():
                    if width := unit * self.cost(u):
                        blocks[f"s{u}"] = self.block(
                            f"s{u}", u, complex(now + width / 2, y), width, height - 2
                        )
                    now += width
                if over and end - now > 1:
                    marks.append(tag("path", d=f"M{now:.1f} {y:.1f}H{end:.1f}", class_="waiting"))
            barriers += f"M{end:.1f} {LANES - 2}V{bottom + 2:.1f}" * over
            start = end
        ordered = [blocks[id] for id in sorted(blocks)]
        return tag("g", marks), tag("g", ordered), tag("path", d=barriers, class_="barrier")

    def cost(self, *updates: int) -> int:
        return sum(len(self.pattern.touches[u]) for u in updates)

    def paint(self, u: int) -> str | None:
        return f"--fill:{colour(self.core[u])};--letters:{ink_on(self.core[u])}" if u in self.core else None

    def lights(self, u: int) -> str:
        return f"u{u} n{u} g{u} s{u} " + " ".join(f"t{u}-{j} p{j}" for j in self.pattern.touches[u])

    def update(self, letter: str, u: int, at: complex) -> Content:
        content = tag("circle", r=RADIUS, class_="box"), tag("text", u)
        said = f"Update {u}, which touches {self.pattern.named(self.pattern.touches[u])}"
        return self.node(f"{letter}{u}", at, content, said, self.lights(u), u in self.shown, self.paint(u))

    def node(
        self,
        id: str,
        at: complex,
        content: Content,
        said: str,
        lights: str,
        active: bool,
        style: str | None = None,
    ) -> Content:
        marks = {"data_drag": "line", "data_at": _point(at), "data_lights": lights, "aria_label": said}
        look = {"class_": self.look("node", id, active), "style": style}
        return tag("g", content, data_id=id, transform=f"translate({_point(at)})", **marks, **look)

    def link(self, id: str, path: str, said: str, lights: str, active: bool, tabindex: int = 0) -> Content:
        lines = tag("path", d=path, class_="reach"), tag("path", d=path, class_="line")
        marks = {"data_lights": f"{id} {lights}", "aria_label": said, "tabindex": tabindex}
        return tag("g", lines, data_id=id, class_=self.look("link", id, active), **marks)

    def look(self, kind: str, id: str, active: bool) -> str:
        return kind + " chosen" * (id in self.chosen) + " faint" * (not active)

    def block(self, id: str, u: int, at: complex, width: float, height: float) -> Content:
        box = tag("rect", x=-width / 2, y=-height / 2, width=width, height=height, rx=2, class_="box")
        style = f"transform:translate({at.real:.1f}px,{at.imag:.1f}px);{self.paint(u) or ''}"
        marks = {"aria_label": f"Update {u}", "data_lights": self.lights(u), "tabindex": -1}
        label = tag("text", u) if width >= 7 * len(str(u)) else None
        return tag("g", box, label, data_id=id, **marks, class_="node block", style=style)


def causes(pattern: Pattern, u: int, v: int) -> str:
    """The ids that explain the conflict between updates u and v."""
    return f"u{u} u{v} " + " ".join(f"p{j} t{u}-{j} t{v}-{j}" for j in pattern.conflicts[u, v])


def _point(at: complex) -> str:
    return f"{at.real:.1f} {at.imag:.1f}"


def _text(x: float, y: float, words: str, look: str = "label") -> Content:
    return tag("text", words, x=x, y=y, class_=look)
