"""The Learn tab's live run: its picture, its switches, and the route that its script asks.

`assets/live.js` plays the frames. It bypasses Gradio's queue, where a class would hold up Generate.
"""

import json

import gradio as gr
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from catgan.data import grammar
from catgan.errors import CatGANError
from catgan.serving.live_runs import LiveRuns, Unavailable
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.link import Link
from catgan.ui.tabs.common import SEED
from catgan.ui.views import colours, markup

_HTML = markup.macros("live")
_FIRST = controls.Number("first", "", low=0, high=10_000, noun="The first frame")


def _switch(key: str, label: str, choices: dict[str, str], default: str = "") -> controls.Choice:
    return controls.Choice(key, label, default or None, list(choices.items()), radio=True)


SWITCHES = (
    _switch("tau", "Sharpness τ", {"0.1": "0.1", "1": "1", "4": "4"}, "1"),
    _switch("start", "Start from", {"Scratch": "random", "Likelihood": "likelihood"}),
    _switch("children", "Children", {"Six": "six", "One": "one"}),
    _switch("objective", "Objective", {"Both": "both", "CatRa": "CatRa", "CatRS": "CatRS"}),
    _switch("diversity", "Weight of diversity, λ", {"0.001": "0.001", "1": "1"}),
)
_HINTS = {
    "tau": "At 4, watch the map thin out: that is mode collapse. At 0.1, learning is slower.",
    "start": "Likelihood is 40 steps of imitating real sentences. Watch where the curves begin.",
    "children": "With one child there is no contest. On this grammar, it does about as well.",
    "objective": "One objective has only three children, and stage 2 has nothing to decide.",
    "diversity": "At 1, stage 2 favours the child that writes less predictably. Watch Variety.",
    "seed": "Other starting weights and other noise. The same seed repeats a run exactly.",
}
"""What to watch for. `docs/learn.md` has the runs that these rest on."""


def route(runs: LiveRuns) -> Route:
    async def frames(request: Request) -> Response:
        asked = request.query_params
        try:
            switches = {switch.key: switch.check(asked.get(switch.key)) for switch in SWITCHES}
            seed, first = SEED.parse(asked.get("seed", "")), _FIRST.parse(asked.get("first", ""))
            return JSONResponse(await runs.frames({**switches, "seed": seed}, first))
        except CatGANError as error:
            status = 503 if isinstance(error, Unavailable) else 400
            return JSONResponse({"error": str(error)}, status)

    return Route("/learn/frames", frames)


def _describe(link: Link) -> None:
    for control in (*SWITCHES, SEED):
        control.read(link)


def build() -> None:
    palette = [colours.category_colour(index) for index in range(len(grammar.SENTENCES))]
    controls.html(_HTML.picture(grammar.SENTENCES, grammar.SUBJECTS, palette))
    controls.heading(
        "Change something", "The run starts again, and the last one stays as a faint line."
    )
    address = Address("evolution", None, _describe)
    with gr.Row(elem_id="live-switches"):
        inputs = [address.show(key, info=hint, min_width=300) for key, hint in _HINTS.items()]
    controls.html(_HTML.explanation(grammar.SENTENCES))
    choose = f"(...values) => catganLive.choose({json.dumps(list(_HINTS))}, values)"
    changes = [address.select, *(control.change for control in inputs)]
    gr.on(changes, None, inputs, js=choose, **IN_BROWSER)
    address.keep()
