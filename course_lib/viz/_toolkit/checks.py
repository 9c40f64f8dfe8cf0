"""Checks of the arguments that figures share."""

from collections.abc import Collection

from course_lib._plumbing.arguments import whole_number


def check_step(k: int, last: int, whose: str) -> None:
    if whole_number("k", k, least=0) > last:
        raise ValueError(f"k must be at most the {whose} {last} steps, not {k}.")


def check_choice(name: str, value: str, options: Collection[str]) -> None:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
