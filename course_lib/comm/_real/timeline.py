"""Joins the notes that real ranks took, each of its own calls, into one timeline."""

from collections import defaultdict
from typing import NamedTuple

from course_lib.comm.record import Activity, Message

Channel = tuple[tuple, int, int, int]  # communicator, source, dest, tag


class Sent(NamedTuple):
    channel: Channel
    start: float


class Received(NamedTuple):
    channel: Channel
    posted: int  # receives match in the order in which they were posted, not that in which they are awaited
    nbytes: int
    end: float


Event = Sent | Received | Activity


def timeline(events: list[list[Event]], origins: list[float]) -> tuple[list[Message], list[Activity]]:
    """Pair each send with its receive. `origins[rank]` is when the run began, on that rank's clock.

    MPI lets no message overtake another on the same channel, so the k-th send belongs to the k-th receive.
    """
    starts, receives, activities = defaultdict(list), defaultdict(list), []
    for notes, origin in zip(events, origins):
        for event in notes:
            if isinstance(event, Sent):
                starts[event.channel].append(event.start - origin)
            elif isinstance(event, Received):
                receives[event.channel].append((event.posted, event.nbytes, event.end - origin))
            else:
                activities.append(event._replace(start=event.start - origin, end=event.end - origin))
    messages = []
    for channel, times in starts.items():
        _, source, dest, tag = channel
        for start, (_, nbytes, end) in zip(times, sorted(receives[channel])):
            messages.append(Message(source, dest, nbytes, start, max(start, end), tag))
    return sorted(messages, key=lambda m: m.start), sorted(activities, key=lambda a: a.start)
