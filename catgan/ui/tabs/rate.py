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
from catgan.study.design import Study
from catgan.study.limits import TooFast
from catgan.study.registry import Registry
from catgan.study.sessions import NotReady, Sessions, Stale
from catgan.ui import controls, visitor
from catgan.ui.address import Address
from catgan.ui.views import markup

HTML = markup.macros("rate")
MAX_REQUEST_BYTES = 2000
STUDY_EVENT: dict[str, Any] = {"concurrency_id": "studies", "concurrency_limit": 2}
_STATUS: dict[type, int] = {Stale: 409, TooFast: 429, NotReady: 503}
_KINDS = {"generation": "sentences", "transfer": "rewrites"}
logger = logging.getLogger(__name__)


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
            asked = request.path_params["action"], json.loads(body), visitor.address(request)
            return JSONResponse(await run_in_threadpool(sessions.handle, *asked))
        except CatGANError as error:
            return _refusal(_STATUS.get(type(error), 400), str(error))
        except (ValueError, RecursionError):
            return _refusal(400, "The request is not JSON.")
        except OSError as error:
            logger.error("A rating could not be stored. %s", error)
            return _refusal(503, "The server cannot store ratings just now.")

    return [Route("/rate", form), Route("/rate/{action}", act, methods=["POST"])]


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _title(registry: Registry, study: Study) -> str:
    """It shows the id's digest only if another study has the same name."""
    alike = [other for other in registry.ids() if other.rpartition("-")[0] == study.name]
    name = markup.readable((study.id if len(alike) > 1 else study.name).replace("-", " "))
    marks = [_KINDS[study.kind], "A/B" * study.pairwise, "closed" * registry.state(study).closed]
    return f"{name} ({', '.join(filter(None, marks))})"


def addressed_picker(registry: Registry, place: str, tab: gr.Tab) -> tuple[gr.Dropdown, Address]:
    """The chosen study is `rating` in the address, so the other tab and a reload show it too.

    Opening the tab also offers the studies made since the page started.
    """

    def offer() -> tuple[list[tuple[str, str]], str | None]:
        choices = [(_title(registry, registry.get(one)), one) for one in registry.ids()]
        return choices, registry.default().id if choices else None

    address = Address(place, tab, lambda link: link.choice("rating", *offer()))
    picker = controls.dropdown("Study", *offer())
    address.keep({"rating": picker}, shared=["rating"])
    return picker, address


def study_picker(registry: Registry, tab: gr.Tab) -> gr.Dropdown:
    return addressed_picker(registry, str(tab.id or tab.label), tab)[0]


def link(study: str, text: str) -> str:
    return str(HTML.link(study, text))


def build(sessions: Sessions, tab: gr.Tab) -> None:
    controls.html(
        markup.lead(
            "Be the judge: rate sentences without knowing what wrote them. "
            "Your ratings go into the Human scores tab."
        )
    )

    def form(name: str) -> str:
        # Until the mirror is restored the choice means nothing, and the form asks for the default.
        return str(HTML.form(sessions.study(name).id if sessions.mirror.ready else ""))

    place = controls.html(elem_id="rating")
    picker, address = addressed_picker(sessions.registry, "rate", tab)
    controls.follow(form, [picker], [place], address, **STUDY_EVENT)
