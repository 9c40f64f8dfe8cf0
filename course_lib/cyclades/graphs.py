"""The conflict graph, which joins two updates if they touch the same parameter."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from course_lib.cyclades._runtime.inputs import Access, access_pattern

if TYPE_CHECKING:
    import networkx as nx

MOST_EDGES = 1_000_000  # NetworkX needs a few hundred bytes for each


def conflict_graph(access: Access) -> "nx.Graph":
    """A node for each row of `access`, and an edge for each two rows with an entry in the same column.

    For small inputs only: a parameter that m updates touch makes m(m - 1)/2 edges.
    """
    import networkx as nx

    touches = _touches(access)
    touched_by = touches.T.tocsr()
    edges: list[tuple[int, int]] = []
    for u in range(touches.shape[0]):
        neighbours = _neighbours(u, touches, touched_by)
        edges += [(u, v) for v in neighbours[neighbours > u].tolist()]
        if len(edges) > MOST_EDGES:
            raise ValueError(
                f"This conflict graph has over {MOST_EDGES:,} edges: pass fewer rows of access, "
                "or use max_degree or schedule, which do not build it."
            )
    graph = nx.empty_graph(touches.shape[0])
    graph.add_edges_from(edges)
    return graph


def max_degree(access: Access) -> int:
    """Δ, the most updates that any one conflicts with. It is exact, and never holds the graph in memory."""
    touches = _touches(access)
    touched_by = touches.T.tocsr()
    # Adding up over an update's parameters counts a neighbour once for each that they share: an upper bound.
    others = np.diff(touched_by.indptr).astype(np.int64) - 1
    bound = np.minimum(touches @ others, touches.shape[0] - 1)
    best = 0
    for u in np.argsort(-bound):
        if bound[u] <= best:
            break  # no update that is left can do better
        best = max(best, len(_neighbours(u, touches, touched_by)))
    return best


def _touches(access: Access) -> sparse.csr_array:
    """`access` with True for each entry. A stored zero counts, as it does for the scheduler."""
    rows = access_pattern(access)
    return sparse.csr_array((np.ones(rows.nnz, bool), rows.indices, rows.indptr), shape=rows.shape)


def _neighbours(u: int, touches: sparse.csr_array, touched_by: sparse.csr_array) -> np.ndarray:
    """The updates two steps from u in the bipartite graph: to a parameter, and back."""
    parameters = touches.indices[touches.indptr[u] : touches.indptr[u + 1]]
    updates = np.unique(touched_by[parameters].indices)
    return updates[updates != u]
