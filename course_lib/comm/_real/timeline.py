"""Joins the notes that real ranks took, each of its own calls, into one timeline."""

import linecache
from collections import defaultdict
from typing import NamedTuple

from course_lib.comm._frames import source_line
from course_lib.comm.record import Activity, Message, Post

Channel = tuple[tuple, int, int, int]  # communicator, source, dest, tag


class Sent(NamedTuple):
    channel: Channel
    start: float
    place: tuple[str, int, str]  # file, line and function


class Received(NamedTuple):
    channel: Channel
    posted: int  # receives match in the order in which they were posted, not that in which they are awaited
    nbytes: int
    asked: float
    end: float


Event = Sent | Received | Activity


def timeline(
    events: list[list[Event]], origins: list[float]
) -> tuple[list[Message], list[Activity], list[Post]]:
    """Pair each send with its receive. `origins[rank]` is when the run began, on that rank's clock.

    MPI lets no message overtake another on the same channel, so the k-th send belongs to the k-th receive.
    """
    starts, receives, activities = defaultdict(list), defaultdict(list), []
    for notes, origin in zip(events, origins):
        for event in notes:
            if isinstance(event, Sent):
                starts[event.channel].append((event.start - origin, event.place))
            elif isinstance(event, Received):
                times = event.asked - origin, event.end - origin
                receives[event.channel].append((event.posted, event.nbytes, *times))
            else:
                activities.append(event._replace(start=event.start - origin, end=event.end - origin))
    lines = {place: _line(*place) for place in {place for sends in starts.values() for _, place in sends}}
    pairs = []
    for channel, sends in starts.items():
        _, source, dest, tag = channel
        for (start, place), (_, nbytes, asked, end) in zip(sends, sorted(receives[channel])):
            message = Message(source, dest, nbytes, start, max(start, end), tag)
            pairs.append((message, Post(start, asked, lines[place])))
    pairs.sort(key=lambda pair: pair[0].start)
    activities.sort(key=lambda activity: activity.start)
    return [message for message, _ in pairs], activities, [post for _, post in pairs]


def _line(filename: str, number: int, function: str) -> str:
    linecache.checkcache(filename)
    return source_line(filename, number, function, linecache.getlines(filename))
