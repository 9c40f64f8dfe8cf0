"""Split a graph into matchings: sets of links that share no node, and so can all talk at once.

This is edge colouring, with a colour for each matching. A node of the largest degree Δ needs Δ colours.
König's step colours a bipartite graph with that many; Misra and Gries's finishes any graph with one more.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count

import networkx as nx

from course_lib.topology._checks import Edge, check_links

# partner[node][colour] is the node at the other end of `node`'s edge of that colour.
Partners = dict[Hashable, dict[int, Hashable]]


def matchings(graph: nx.Graph) -> list[list[Edge]]:
    """Split the edges into at most Δ+1 matchings, largest first; exactly Δ if the graph is bipartite.

    No two of them could be one, and greedy colouring of `graph.edges` never finds fewer.
    The same graph, built in the same order, always gives the same answer. It need not be connected.
    """
    check_links(graph)
    _, colours = _better_attempt(list(dict.fromkeys(graph.edges())))
    groups: dict[int, list[Edge]] = {}
    for edge, colour in colours.items():
        groups.setdefault(colour, []).append(edge)
    return sorted(groups.values(), key=len, reverse=True)


def _colour_edges(
    partner: Partners, edges: Sequence[Edge], reach: int
) -> Iterator[tuple[Edge, list[Hashable]]]:
    """The algorithm: fill in `partner`, and yield each step's edge and fan.

    Greedy steps use the first `reach` colours.
    """
    left_over = []
    for u, v in edges:
        if not (_greedy_step(partner, u, v, reach) or _konig_step(partner, u, v)):
            left_over.append((u, v))
        yield (u, v), []
    for u, v in left_over:
        yield (u, v), _misra_gries_step(partner, u, v)
    if left_over and (moved := _merge_two_colours(partner, edges)):  # One merge at most: it leaves Δ.
        yield moved[0], []


def _konig_step(partner: Partners, u: Hashable, v: Hashable) -> bool:
    """Try to colour u–v with one of the first Δ colours. Only a cycle of odd length can prevent it."""
    c, d = _free_colour(partner, u), _free_colour(partner, v)
    _swap_along_path(partner, v, c, d)  # Now c is free at v, and still at u unless the path ended there.
    if c in partner[u]:
        return False
    _paint(partner, u, v, c)
    return True


def _misra_gries_step(partner: Partners, u: Hashable, v: Hashable) -> list[Hashable]:
    """Colour u–v with one of the first Δ+1 colours, recolouring others to make room. Return the fan."""
    fan = _fan(partner, u, v)
    c, d = _free_colour(partner, u), _free_colour(partner, fan[-1])
    _swap_along_path(partner, u, d, c)  # Now d is free at u, and at some node of the fan.
    colour_to = {node: colour for colour, node in partner[u].items()}
    i = 0
    while d in partner[fan[i]]:  # Each edge takes the next one's colour, which moves the gap along the fan.
        colour = colour_to[fan[i + 1]]
        _erase(partner, u, colour)
        _paint(partner, u, fan[i], colour)
        i += 1
    _paint(partner, u, fan[i], d)
    return fan


def _fan(partner: Partners, u: Hashable, v: Hashable) -> list[Hashable]:
    """Neighbours of u, from v on, where the colour of u's edge to each is free at the one before it."""
    fan, unused = [v], dict(partner[u])
    while fitting := [colour for colour in unused if colour not in partner[fan[-1]]]:
        fan.append(unused.pop(fitting[0]))
    return fan


def _swap_along_path(partner: Partners, node: Hashable, c: int, d: int) -> None:
    """Exchange c and d on the path coloured c, d, c, ... that starts at `node`, where d is free."""
    path = []
    while c in partner[node]:
        following = _erase(partner, node, c)
        path.append((node, following, d))
        node, c, d = following, d, c
    for u, v, colour in path:
        _paint(partner, u, v, colour)


# Three refinements, which often save the extra colour.


def _greedy_step(partner: Partners, u: Hashable, v: Hashable, reach: int) -> bool:
    """Try to give u–v the lowest of the first `reach` colours that is free at both ends."""
    for colour in range(reach):
        if colour not in partner[u] and colour not in partner[v]:
            _paint(partner, u, v, colour)
            return True
    return False


def _merge_two_colours(partner: Partners, edges: Sequence[Edge]) -> list[Edge]:
    """If two colours meet at no node, give the edges of one the other, and return those edges."""
    colours = _colours(partner, edges)
    for c, d in combinations(sorted(set(colours.values())), 2):
        if not any(c in taken and d in taken for taken in partner.values()):
            moved = [edge for edge in colours if colours[edge] == d]
            for u, _ in moved:
                _paint(partner, u, _erase(partner, u, d), c)
            return moved
    return []


def _better_attempt(edges: Sequence[Edge]) -> tuple[int, dict[Edge, int]]:
    """The reach and the colours of an attempt with no greedy steps or, if that takes Δ+1, of one with them.

    Wherever greedy colouring needs only Δ colours, the second attempt makes the very same choices.
    """
    degree = _largest_degree(edges)
    for reach in (0, degree):
        partner: Partners = defaultdict(dict)
        for _ in _colour_edges(partner, edges, reach):
            pass
        colours = _colours(partner, edges)
        if len(set(colours.values())) == degree:
            break
    return reach, colours


# The colouring step by step, for the figures, and its bookkeeping.


@dataclass(frozen=True)
class Step:
    """A colouring just after an attempt to colour `edge`. A failed attempt leaves it out of `colours`.

    If `edge` had a colour already, the step merged that whole colour into another.
    """

    edge: Edge
    colours: dict[Edge, int]
    fan: tuple[Hashable, ...] = ()  # the neighbours of edge[0] in the fan, if the step needed one


def steps(edges: Sequence[Edge], greedy: bool = False) -> Iterator[Step]:
    """The attempt that `matchings` keeps, edge by edge in the order given. A `greedy` run never recolours."""
    graph = nx.Graph(list(edges))
    check_links(graph)
    if graph.number_of_edges() < len(edges):
        raise ValueError("A link appears twice; list each one once.")
    reach = 2 * _largest_degree(edges) if greedy else _better_attempt(edges)[0]
    partner: Partners = defaultdict(dict)
    for edge, fan in _colour_edges(partner, edges, reach):
        yield Step(edge, _colours(partner, edges), tuple(fan))


def _largest_degree(edges: Sequence[Edge]) -> int:
    return max(Counter(node for edge in edges for node in edge).values(), default=0)


def _colours(partner: Partners, edges: Sequence[Edge]) -> dict[Edge, int]:
    """The colour of each edge that has one, in the order of `edges`."""
    colour = {(u, v): c for u in partner for c, v in partner[u].items()}
    return {(u, v): colour[u, v] for u, v in edges if (u, v) in colour}


def _free_colour(partner: Partners, node: Hashable) -> int:
    return next(colour for colour in count() if colour not in partner[node])


def _paint(partner: Partners, u: Hashable, v: Hashable, colour: int) -> None:
    partner[u][colour], partner[v][colour] = v, u


def _erase(partner: Partners, u: Hashable, colour: int) -> Hashable:
    """Uncolour u's edge of this colour, and return its other end."""
    v = partner[u].pop(colour)
    del partner[v][colour]
    return v
