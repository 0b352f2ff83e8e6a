"""The picker of a truncation rule. Its value is a query string: `min_p=0.05`."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.decoding.truncation import LABELS, NONE, Truncation
from catgan.ui.link import Link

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


def linked(link: Link, default: Truncation) -> None:
    """The picker shows any truncation that the link's `cut` asks for."""
    value = link.read("cut", urlencode(default.rules), lambda text: urlencode(of_value(text).rules))
    link.updates["cut"]["choices"] = _choices(default, of_value(value))
