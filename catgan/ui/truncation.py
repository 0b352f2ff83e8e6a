"""The picker of a truncation rule. Its value is written as in a link: `min_p=0.05`."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.decoding.truncation import LABELS, NONE, Truncation

_OFFERED = {"min_p": (0.02, 0.05, 0.1), "top_p": (0.95, 0.9, 0.8), "epsilon": (0.003, 0.01, 0.03)}


def of_query(query: Mapping[str, str]) -> Truncation:
    try:
        return Truncation(**{rule: float(query[rule]) for rule in LABELS if rule in query})
    except ValueError:
        raise CatGANError("Min-p, top-p and epsilon must be numbers from 0 to 1.") from None


def of_value(value: object) -> Truncation:
    return of_query(dict(parse_qsl(str(value or "")[:200])))


def _choices(*more: Truncation) -> list[tuple[str, str]]:
    usual = (Truncation(**{rule: value}) for rule, own in _OFFERED.items() for value in own)
    every = dict.fromkeys([Truncation(), *usual, *more])
    return [(f"Cut by {one}" if one.rules else "Keep all", urlencode(one.rules)) for one in every]


def picker(first: Truncation = NONE) -> gr.Dropdown:
    return gr.Dropdown(
        _choices(first),
        value=urlencode(first.rules),
        label="Unlikely words",
        filterable=False,
        min_width=190,
    )


def offer(truncation: Truncation) -> Any:
    """The update that makes the picker show any truncation."""
    return gr.update(choices=_choices(truncation), value=urlencode(truncation.rules))
