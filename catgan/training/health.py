"""Telling when adversarial training has ruined a generator."""

from collections.abc import Mapping

LENGTH_RANGE = (0.7, 1.4)
MIN_UNIQUE = 0.75


def collapse(first: Mapping[str, float], now: Mapping[str, float]) -> str | None:
    """Describe the collapse, if there is one, against the figures at the start of the phase."""
    length = now["length_ratio"] / first["length_ratio"]
    if not LENGTH_RANGE[0] <= length <= LENGTH_RANGE[1]:
        return f"samples are {length:.0%} of the length they started at"
    if now["unique"] < MIN_UNIQUE * first["unique"]:
        return (
            f"{1 - now['unique']:.0%} of samples are duplicates, up from {1 - first['unique']:.0%}"
        )
    return None
