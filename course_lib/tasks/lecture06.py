"""Checks for the tasks of lecture 06."""

from collections.abc import Callable

import numpy as np

from course_lib.cyclades.graphs import conflict_graph, max_degree
from course_lib.tasks.feedback import Wrong, array, task
from course_lib.viz.cyclades.conflicts import parse


@task
def star(answer: object) -> str:
    """An access pattern with Δ = 4 in which no parameter is touched by more than two updates."""
    if not isinstance(answer, str):
        raise Wrong("Give a string with a word for each update: `board.words`, or one such as 'ab bc d'.")
    try:
        access, names = parse(answer)
    except ValueError as mistake:
        raise Wrong(str(mistake)) from None
    popularity, degree = access.sum(axis=0), max_degree(access)
    if popularity.max() > 2:
        name = names[popularity.argmax()]
        raise Wrong(f"{popularity.max():.0f} updates touch {name}, and the limit is 2.")
    if degree != 4:
        raise Wrong(f"Your Δ is {degree}, not 4. One update can meet a different neighbour at each letter.")
    return f"Δ = 4 with {len(conflict_graph(access).edges)} edges: wide updates raise Δ too."


@task
def worst_turns(answer: object) -> str:
    """Turns for two threads that each add 1 three times, after which the counter holds 2."""
    if not isinstance(answer, str) or sorted(turns := answer.replace(" ", "")) != list("0" * 6 + "1" * 6):
        raise Wrong("Give a string of six 0s and six 1s: each thread reads and writes three times.")
    counter, story = 0, []
    held: dict[str, int] = {}
    for thread in turns:
        if thread in held:
            counter = held.pop(thread) + 1
            story.append(f"thread {thread} writes {counter}")
        else:
            held[thread] = counter
            story.append(f"thread {thread} reads {counter}")
    if counter != 2:
        hint = "One late write can erase many, and each thread can do that to the other."
        raise Wrong(f"The counter ends at {counter}: {', '.join(story)}. {hint}")
    return "Six additions made 2. A write can erase everything since its read, however much that is."


@task
def smoothing_access(answer: Callable[[int], object]) -> str:
    """The access matrix of the update w[u + 1] = (w[u] + w[u + 2]) / 2."""
    for n in (1, 2, 6):
        given = array(answer(n), (n, n + 2), f"for n = {n}, a row per update and a column per parameter")
        for u, row in enumerate(given):
            declared, touched = set(np.flatnonzero(row).tolist()), {u, u + 1, u + 2}
            if missing := touched - declared:
                raise Wrong(
                    f"For n = {n}, update {u} also touches w[{min(missing)}]. Reads and writes both count."
                )
            if extra := declared - touched:
                raise Wrong(f"For n = {n}, update {u} never touches w[{min(extra)}]: that invents conflicts.")
    return f"Here Δ = {max_degree(given)}, and it stays there however long the chain grows."
