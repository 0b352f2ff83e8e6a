"""The Rate tab, the same form as a page of its own, and the route that both talk to.

The form is `assets/rate.js`. It does not go through Gradio's queue, which drops waiting events
when a browser disconnects and would put saves behind sampling.
"""

import json
import logging
from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from catgan import paths
from catgan.errors import CatGANError
from catgan.moved import formerly
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions, TooFast
from catgan.ui import controls
from catgan.ui.views import markup

HTML = markup.macros("rate")
MAX_REQUEST_BYTES = 2000
STUDY_EVENT: dict[str, Any] = {"concurrency_id": "studies", "concurrency_limit": 2}
logger = logging.getLogger(__name__)


@formerly(desk="sessions")
def routes(sessions: Sessions) -> list[BaseRoute]:
    style, script = ((paths.ASSETS / f"rate.{kind}").read_text("utf-8") for kind in ("css", "js"))
    alone = str(HTML.alone(style, script))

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
            return JSONResponse(await run_in_threadpool(sessions.handle, action, json.loads(body)))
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
    return str(HTML.link(study, text))


@formerly(desk="sessions")
def build(sessions: Sessions, tab: gr.Tab) -> None:
    controls.html(
        markup.lead(
            "Be the judge: rate sentences without knowing what wrote them. "
            "Your ratings go into the Human scores tab."
        )
    )

    def form(name: str) -> str:
        return str(HTML.form(sessions.registry.get(name).id))

    place = controls.html(elem_id="rating")
    picker = study_picker(sessions.registry, tab)
    controls.follow(form, [picker], [place], tab, **STUDY_EVENT)
