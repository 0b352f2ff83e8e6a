"""The Rate tab, the same form as a page of its own, and the route that both talk to.

The form is `assets/rate.js`. It does not go through Gradio's queue, which drops waiting events
when a browser disconnects and would put saves behind sampling.
"""

import json
import logging
from html import escape
from typing import Any
from urllib.parse import urlencode

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from catgan import paths
from catgan.errors import CatGANError
from catgan.study.desk import Desk, TooFast
from catgan.study.registry import Registry
from catgan.ui import controls, markup

MAX_REQUEST_BYTES = 2000
STUDY_EVENT: dict[str, Any] = {"concurrency_id": "studies", "concurrency_limit": 2}
logger = logging.getLogger(__name__)


def routes(desk: Desk) -> list[BaseRoute]:
    style, script = ((paths.ASSETS / f"rate.{kind}").read_text("utf-8") for kind in ("css", "js"))
    alone = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Rate sentences</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="favicon.ico"><style>{style}</style>'
        f"<script>{script}</script></head>"
        '<body class="alone"><main><h1>Rate sentences</h1><div class="rate"></div></main></body>'
        "</html>"
    )

    async def form(_: Request) -> Response:
        return HTMLResponse(alone)

    async def act(request: Request) -> Response:
        try:
            body = b""
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    return _refusal(413, f"A request has at most {MAX_REQUEST_BYTES:,} bytes.")
            action = request.path_params["action"]
            return JSONResponse(await run_in_threadpool(desk.handle, action, json.loads(body)))
        except TooFast as error:
            return _refusal(429, str(error))
        except CatGANError as error:
            return _refusal(400, str(error))
        except (ValueError, RecursionError):
            return _refusal(400, "The request is not JSON.")
        except OSError as error:
            logger.error("A rating could not be stored. %s", error)
            return _refusal(503, "The server cannot store ratings just now.")

    return [Route("/rate", form), Route("/rate/{action}", act, methods=["POST"])]


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def study_picker(registry: Registry, tab: gr.Tab) -> gr.Dropdown:
    """Opening the tab offers the studies made since the page started."""

    def choices() -> list[tuple[str, str]]:
        kinds = {"generation": "samples", "transfer": "rewrites"}
        return [(f"{i} ({kinds[registry.get(i).kind]})", i) for i in registry.ids()]

    first = choices()
    picker = controls.dropdown("Study", first, first[0][1] if first else None)
    tab.select(lambda: gr.update(choices=choices()), None, picker, **controls.EVENT | STUDY_EVENT)
    return picker


def link(study: str, text: str) -> str:
    address = escape(f"rate?{urlencode({'study': study})}")
    return f'<a class="action" href="{address}" target="_blank">{escape(text)}</a>'


def build(desk: Desk, tab: gr.Tab) -> None:
    controls.html(
        markup.lead(
            "Be the judge: rate sentences without knowing what wrote them. "
            "Your ratings go into the Human scores tab."
        )
    )

    def form(name: str) -> str:
        study = desk.registry.get(name).id
        alone = link(study, "Open the form alone, to share with raters")
        return (
            f'<div class="rate" data-study="{escape(study)}"></div>'
            f'<p class="actions centred">{alone}</p>'
        )

    place = controls.html(elem_id="rating")
    picker = study_picker(desk.registry, tab)
    controls.follow(form, [picker], [place], tab, **STUDY_EVENT)
