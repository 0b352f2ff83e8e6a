"""Putting the tabs together, and launching the server."""

import gc
import os
import signal
import time
from dataclasses import dataclass, field
from typing import Any

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from catgan import paths
from catgan.data.reading import MAX_FILE_BYTES
from catgan.device import tune_process
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.serving.game import Game
from catgan.serving.live_runs import LiveRuns
from catgan.study import mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training.jobs import Jobs
from catgan.ui import api, controls, preview
from catgan.ui.access import KEY_FILE, REFUSAL, OwnerKey, is_local, on_a_space
from catgan.ui.address import IN_BROWSER, Navigator
from catgan.ui.gate import OWNERS_PATH, Gate, OwnersSide
from catgan.ui.tabs import (
    compare,
    generate,
    learn,
    live_run,
    rate,
    temperature,
    train,
    transfer,
)
from catgan.ui.views import markup
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

_HTML = markup.macros("page")
_MAX_QUEUE = 2000
"""Waiting events, from all visitors. Without a number, Gradio allows only one on ZeroGPU."""
_SESSIONS = 32
"""Gradio keeps a copy of the layout for each session. Our state is in the browser, so few do."""


@dataclass
class Page:
    blocks: gr.Blocks
    """What every visitor gets: the shipped models, and those that the owner named."""
    sessions: Sessions
    jobs: Jobs
    catalogue: Catalogue
    game: Game
    live_runs: LiveRuns = field(default_factory=LiveRuns)
    owners_blocks: gr.Blocks | None = None
    owners_key: OwnerKey | None = None
    """These two exist once a local page has started."""

    def close(self) -> None:
        """Ratings go first: stopping the server can be slow, and no grace period is promised."""
        self.sessions.stopping = True
        self.sessions.mirror.close()
        if self.owners_blocks and self.owners_key:
            self.owners_blocks.close(verbose=False)
            self.owners_key.close()
        self.blocks.close(verbose=False)
        self.jobs.stop()
        self.live_runs.close()
        self.sessions.mirror.close()  # For an answer that was being stored meanwhile.


def build(catalogue: Catalogue | None = None) -> Page:
    catalogue = catalogue or Catalogue()
    public = catalogue.for_visitors()
    if not public.names():
        raise CatGANError(f"There are no models in {catalogue.root}.")
    store = Store(paths.home())
    sessions = Sessions(Registry(store), mirror.from_environment(store))
    jobs = Jobs()
    # Gradio otherwise summarises its last 10,000 events after every event, analytics or not.
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "100")
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", "1000")
    game = Game(public, sessions, model_label)
    return Page(_blocks(public, sessions, jobs), sessions, jobs, catalogue, game)


def _blocks(catalogue: Catalogue, sessions: Sessions, jobs: Jobs) -> gr.Blocks:
    """The tabs and the API, for the owner or for visitors: the catalogue says which."""

    def place_of(model: str) -> str:
        """Where a link belongs that names only a model."""
        catalogue.refresh()
        name = catalogue.resolve(model)
        if name in transfer.offered(catalogue):
            return "transfer"
        return "experiments" if name in catalogue.names("transfer") else "generate"

    page = gr.Blocks(title=preview.TITLE, analytics_enabled=False)
    with page.queue(max_size=_MAX_QUEUE):
        controls.html(_HTML.header())
        navigator = Navigator(place_of)
        with gr.Tabs(overflow_behavior="wrap") as tabs:
            with gr.Tab("Generate", id="generate") as tab:
                generate.build(catalogue, page, tab)
            with gr.Tab("Temperature", id="temperature") as tab:
                temperature.build(catalogue, page, tab)
            with gr.Tab("Learn", id="how") as learn_tab:
                learn_switch = learn.build(catalogue)
            with gr.Tab("Compare", id="compare") as compare_tab:
                compare_switch = compare.build(catalogue)
            if transfer.offered(catalogue):
                with gr.Tab("Transfer", id="transfer") as tab:
                    transfer.build(catalogue, tab)
            with gr.Tab("Rate", id="rate") as tab:
                rate.build(catalogue, sessions, tab)
            with gr.Tab("Your text", id="train", visible=not on_a_space()) as tab:
                if catalogue.is_owners:
                    train.build(catalogue, jobs, page, tab)
                else:
                    controls.html(parts.notice(REFUSAL), elem_id="train-message")
                    tab.select(None, js="() => catganAddress.go('train')", **IN_BROWSER)
        navigator.steer(tabs, {learn_tab: learn_switch, compare_tab: compare_switch})
        controls.html(_HTML.footer())
        api.build(catalogue)
    return page


def _server_options() -> dict[str, Any]:
    """What the visitors' app and the owner's have in common."""
    names = ("address.js", "page.js", "rate.js", "game.js", "live.js")
    scripts = ((paths.ASSETS / name).read_text(encoding="utf-8") for name in names)
    return {
        "theme": gr.themes.Default(primary_hue="violet", font=["system-ui", "sans-serif"]),
        "css_paths": [
            paths.ASSETS / name for name in ("page.css", "rate.css", "game.css", "live.css")
        ],
        "head": str(_HTML.scripts(scripts)),
        "favicon_path": paths.ASSETS / "icon.svg",
        "footer_links": ["api", "settings"],
        "run_history": False,
        "ssr_mode": False,
        "enable_monitoring": False,
        "blocked_paths": [str(paths.home())],
    }


def _owners_app(blocks: gr.Blocks, routes: list[BaseRoute]) -> FastAPI:
    blocks.state_session_capacity = _SESSIONS
    options = _server_options() | {"app_kwargs": {"routes": routes}}
    app = gr.mount_gradio_app(FastAPI(), blocks, "/", max_file_size=MAX_FILE_BYTES, **options)
    blocks.app = app.routes[-1].app  # The mounted app, whose streams `blocks.close` must end.
    return app


def start(page: Page, host: str | None = None, port: int | None = None, share: bool = False) -> str:
    """Serve the page in the background and return its address."""
    share = share or os.environ.get("GRADIO_SHARE", "").lower() == "true"
    page.sessions.start()
    preview.replace_gradios()
    routes = [
        *rate.routes(page.sessions, page.game),
        live_run.route(page.live_runs),
        preview.PICTURE,
    ]
    app_options: dict[str, Any] = {"routes": routes}
    owners = None
    if is_local(host, share):
        page.owners_blocks = _blocks(page.catalogue, page.sessions, page.jobs)
        page.owners_key = OwnerKey(paths.home() / KEY_FILE)
        app = _owners_app(page.owners_blocks, routes)
        owners = OwnersSide(app, page.owners_key)
        app_options["lifespan"] = app.router.lifespan_context
    _, address, _ = page.blocks.launch(
        server_name=host,
        server_port=port,
        share=share,
        state_session_capacity=_SESSIONS,
        app_kwargs=app_options | {"middleware": [Middleware(Gate, owners)]},
        prevent_thread_lock=True,
        **_server_options(),
    )
    return address


def _interrupt_once(number: int, _frame: object) -> None:
    """A repeat of the signal would cut closing short, before the mirror's last commit."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def launch(
    page: Page,
    host: str | None = None,
    port: int | None = None,
    share: bool = False,
    fetch: bool = True,
) -> None:
    """Serve the page until the process is interrupted or told to end."""
    tune_process(threads=1)  # Requests are small, and several run at once.
    signal.signal(signal.SIGTERM, _interrupt_once)
    try:
        page.game.deck.may_fetch = fetch
        preload = page.catalogue.preload(fetch)
        # What exists once the page has started lasts until it ends. Searching all that for garbage
        # would slow the start, and later stop every request for a fifth of a second at a time.
        gc.disable()
        address = start(page, host, port, share)
        gc.freeze()
        gc.enable()
        preload()
        if page.owners_key:
            link = f"{address.rstrip('/')}{OWNERS_PATH}{page.owners_key.secret}"
            print(f"* To train through an SSH tunnel, open this private link: {link}", flush=True)
        while True:
            time.sleep(60)
    except KeyboardInterrupt:
        pass
    finally:
        page.close()
