"""How much rating a study needs, for an owner who has to pay for it."""

import math
from statistics import fmean
from typing import NamedTuple

from catgan.study.design import Study

CHARACTERS_A_SECOND, SECONDS_A_QUESTION, SECONDS_TO_START = 15, 4, 45
"""Assumed, and not measured on people."""


class Effort(NamedTuple):
    rounds: int
    minutes_a_round: int
    hours: float


def needed(study: Study) -> Effort:
    """If nobody skips or is excluded."""
    items = [study.twins[key][0] for keys in study.cells.values() for key in keys]
    size = min(study.round_items, len(items))
    rounds = math.ceil(len(items) * study.raters / size)
    length = fmean(len(item.source + item.text + item.other_text) for item in items)
    each = length / CHARACTERS_A_SECOND + SECONDS_A_QUESTION * len(study.questions)
    minutes = math.ceil((SECONDS_TO_START + (size + study.round_checks) * each) / 60)
    return Effort(rounds, minutes, round(rounds * minutes / 60, 1))
