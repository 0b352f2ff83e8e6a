"""The Rate tab, the study's form as a page of its own, and the routes that they talk to.

The game is `assets/game.js`, and the form `assets/rate.js`. Neither goes through Gradio's queue,
which drops waiting events when a browser disconnects and would put saves behind sampling.
"""

import json
import logging
from contextlib import suppress
from functools import partial

import gradio as gr
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from catgan import paths
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.serving.game import Game
from catgan.study.design import Study
from catgan.study.registry import Registry
from catgan.study.sessions import NotReady, Sessions, Stale, TooFast
from catgan.ui import controls, visitor
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.tabs import scores
from catgan.ui.views import markup

HTML = markup.macros("rate")
MAX_REQUEST_BYTES = 2000
_STUDY_LEAD = "Judge sentences without knowing what wrote them. Your ratings are scored below."
_STATUS: dict[type, int] = {Stale: 409, TooFast: 429, NotReady: 503}
_KINDS = {"generation": "sentences", "transfer": "rewrites"}
logger = logging.getLogger(__name__)


def routes(sessions: Sessions, game: Game) -> list[BaseRoute]:
    style, script = ((paths.ASSETS / f"rate.{kind}").read_text("utf-8") for kind in ("css", "js"))
    alone = HTML.alone(style, script)

    async def form(_: Request) -> Response:
        return HTMLResponse(alone)

    async def without_extra_slash(request: Request) -> Response:
        return RedirectResponse(f"../rate?{request.url.query}")

    async def act(handler: Sessions | Game, request: Request) -> Response:
        try:
            body = b""
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    return _refusal(413, f"A request has at most {MAX_REQUEST_BYTES:,} bytes.")
            asked = request.path_params["action"], json.loads(body), visitor.address(request)
            return JSONResponse(await run_in_threadpool(handler.handle, *asked))
        except CatGANError as error:
            return _refusal(_STATUS.get(type(error), 400), str(error))
        except (ValueError, RecursionError):
            return _refusal(400, "The request is not JSON.")
        except OSError as error:
            logger.error("A rating could not be stored. %s", error)
            return _refusal(503, "The server cannot store ratings just now.")

    return [
        Route("/rate", form),
        Route("//rate", without_extra_slash),
        Route("/rate/", without_extra_slash),
        Route("/rate/{action}", partial(act, sessions), methods=["POST"]),
        Route("/game/{action}", partial(act, game), methods=["POST"]),
    ]


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _title(registry: Registry, study: Study, offered: list[Study]) -> str:
    """A study's name in the picker. It shows the whole id if another has the same name."""
    is_ambiguous = sum(other.name == study.name for other in offered) > 1
    name = markup.readable((study.id if is_ambiguous else study.name).replace("-", " "))
    marks = [_KINDS[study.kind]]
    if study.pairwise:
        marks.append("A/B")
    if registry.state(study).closed:
        marks.append("closed")
    return f"{name} ({', '.join(marks)})"


def _study_picker(catalogue: Catalogue, registry: Registry, tab: gr.Tab) -> Address:
    """Offer the shipped studies. A visitor gets one of the owner's only by a link with its id."""

    def describe(link: Link) -> None:
        names = [*registry.shipped, *(registry.ids() if catalogue.is_owners else ())]
        studies = {name: registry.get(name) for name in names}
        with suppress(CatGANError):
            study = registry.linked(link.asked.get("rating"))
            studies[study.id] = study
        offered = list(studies.values())
        choices = [(_title(registry, study, offered), study.id) for study in offered]
        controls.Choice("rating", "Study", choices=choices).read(link)

    address = Address("rate", tab, describe, catalogue)
    address.show("rating")
    address.keep(shared=["rating"])
    return address


def build(catalogue: Catalogue, sessions: Sessions, tab: gr.Tab) -> None:
    """The game, then a study's form, then human scores."""

    def form(name: str) -> str:
        return HTML.form(sessions.registry.linked(name).id)

    with gr.Column(elem_id="rate-tab"):
        controls.html(HTML.game(), elem_id="game")
        controls.heading("Rate for a study", _STUDY_LEAD, elem_id="study")
        place = controls.html(elem_id="rating")
        address = _study_picker(catalogue, sessions.registry, tab)
        address.follow(form, ["rating"], [place], **scores.EVENT)
        scores.build(catalogue, sessions, address)
