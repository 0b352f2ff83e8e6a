"""What the releases stored, and how to compare today's reading of it with theirs."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent


def read(path):
    return json.loads(Path(path).read_text())


RELEASES = {path.parent.name: read(path) for path in sorted(FOLDER.glob("*/expected.json"))}


def for_each(part, where=lambda name, expected: True):
    """Runs a test for each `name` in this part of each `release`, such as each of its models."""
    cases = [
        (release, name)
        for release, parts in RELEASES.items()
        for name, expected in parts[part].items()
        if where(name, expected)
    ]
    return pytest.mark.parametrize(("release", "name"), cases, indirect=["release"])


def releases_with(part):
    names = [release for release, parts in RELEASES.items() if part in parts]
    return pytest.mark.parametrize("release", names, indirect=True)


def assert_holds(now, then, tolerance=1e-9, place="the record"):
    """`now` has all that `then` has, and perhaps more keys."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for key in then:
            assert_holds(now[key], then[key], tolerance, f"{place}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, tolerance, f"{place}/{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance), f"{place} is {now}, and was {then}"
    else:
        assert now == then, place
