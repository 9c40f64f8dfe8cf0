"""Checks for the tasks of lecture 16: the capstone."""

from collections.abc import Callable

import numpy as np

from course_lib.tasks.feedback import Wrong, number, recognise, task


@task
def ring_on_a_line(milliseconds: float) -> str:
    """The ring allreduce on four ranks in a line, where a link's latency is 1 ms and a vector takes 8."""
    got, turns, hops, block = number(milliseconds), 2 * (4 - 1), 3, 8 / 4
    if np.isclose(got, turns * (hops + block)):
        return "Slower than doubling here. But no link is shared, so the ring wins when bytes are dearer."
    mistakes = {
        turns * (1 + block): "Rank 3 sends to rank 0, and no link joins them. How many does it cross?",
        turns * (hops + 8): "Each message of the ring carries a quarter of the vector.",
        turns * (hops + 2 * block): "The message from 3 to 0 travels against the others, and shares no link.",
        turns * hops * (1 + block): "Latencies add up along a route, but the bytes are paid for once.",
        turns / 2 * (hops + block): "That is one lap. It takes one to add up, and another to share the sums.",
        hops + block: "That is one turn. How many does the ring take?",
    }
    hint = "Count the turns, and price the slowest message of each: the one from rank 3 to rank 0."
    raise recognise(got, mistakes, hint)


@task
def arrival(answer: Callable[..., float]) -> str:
    """`answer(times, accuracies, target)` is the first time at which the target is met, or infinity."""
    times = np.array([0.0, 2.5, 5.0, 7.5])
    for accuracies, want, hint in (
        ([0.1, 0.5, 0.95, 0.97], 5.0, "Return the time of the first record that meets the target."),
        ([0.1, 0.95, 0.8, 0.97], 2.5, "The race ends at the first arrival, whatever happens afterwards."),
        ([0.1, 0.5, 0.9, 0.97], 5.0, "An accuracy equal to the target meets it."),
        ([0.95, 0.96, 0.97, 0.98], 0.0, "This run starts at the target."),
        ([0.1, 0.5, 0.8, 0.7], np.inf, "This run never arrives, and must not be given a time: use np.inf."),
    ):
        got = number(answer(times.copy(), np.array(accuracies), 0.9))
        if got != want:
            raise Wrong(f"For {accuracies} at times {times.tolist()} and target 0.9 you gave {got:g}. {hint}")
    return "np.argmax of all False is 0, so without care the worst run of a race becomes its winner."


@task
def break_even(answer: Callable[..., float]) -> str:
    """`answer(K, K_local, H, gradient)` is the price of an allreduce at which the two methods tie."""
    for K, K_local, H, gradient in ((20, 100, 10, 1.0), (30, 200, 50, 2e-3), (40, 60, 2, 0.5)):
        price = number(answer(K, K_local, H, gradient))
        every_step, local = K * (gradient + price), K_local * (gradient + price / H)
        if not np.isfinite(price) or not np.isclose(every_step, local):
            raise Wrong(
                f"break_even({K}, {K_local}, {H}, {gradient:g}) gave {price:.4g}. At that price "
                f"allreduce SGD takes {every_step:.4g} and local SGD {local:.4g}: make them equal."
            )
    for K, K_local, H in ((20, 100, 2), (20, 100, 5)):
        try:
            price = number(answer(K, K_local, H, 1.0))
        except ZeroDivisionError:
            price = np.nan
        if price != np.inf:
            raise Wrong(
                f"With K = {K}, K_local = {K_local} and H = {H}, local SGD makes {K_local // H} allreduces "
                f"to the other's {K}, and computes more. No price helps it: return np.inf."
            )
    return "If local SGD needs H times the steps it saves no allreduce, and no network can make it win."
