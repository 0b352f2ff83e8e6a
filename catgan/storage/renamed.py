"""The migration of model names that earlier releases put into stored data and page addresses."""

from collections.abc import Container

_RENAMED = (
    ("/catgan-compact", "/catgan-cnn"),
    ("/catgan-compact", "/catgan"),
    ("/catgan", "/fluent"),
)
"""Release 441ba45's name and its successor. The first successor that exists is the right one."""


def present_name(stored: str, known: Container[str]) -> str | None:
    """The name among `known` that a stored name stands for, if there is one."""
    successors = (stored.replace(former, present) for former, present in _RENAMED)
    return next((name for name in (stored, *successors) if name in known), None)
