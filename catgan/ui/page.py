"""Putting the tabs together, and launching the server."""

import os
import signal
import time
from dataclasses import dataclass

import gradio as gr

from catgan import paths
from catgan.data.reading import MAX_FILE_BYTES
from catgan.device import tune_process
from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.study import mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training.jobs import Jobs
from catgan.ui import api, controls
from catgan.ui.access import Access, on_a_space
from catgan.ui.address import Navigator
from catgan.ui.tabs import (
    compare,
    experiments,
    generate,
    how_it_works,
    playgrounds,
    rate,
    scores,
    temperature,
    train,
    transfer,
)
from catgan.ui.views import markup

_HTML = markup.macros("page")
MAX_QUEUE = 2000
"""Waiting events, from all visitors. Without a number, Gradio allows only one on ZeroGPU."""
_SESSIONS = 32
"""Gradio keeps a copy of the layout for each. Our state is in the browser, so few suffice."""


@dataclass(frozen=True)
class Page:
    blocks: gr.Blocks
    sessions: Sessions
    jobs: Jobs
    access: Access
    catalogue: Catalogue | None = None

    def close(self) -> None:
        """Ratings go first: stopping the server can be slow, and no grace period is promised."""
        self.sessions.stopping = True
        self.sessions.mirror.close()
        self.blocks.close(verbose=False)
        self.jobs.stop()
        self.sessions.mirror.close()  # For an answer that was being stored meanwhile.


def build(catalogue: Catalogue | None = None) -> Page:
    catalogue = catalogue or Catalogue()
    if not catalogue.names():
        raise CatGANError(f"There are no models in {catalogue.root}.")
    store = Store(paths.home())
    sessions, jobs, access = (
        Sessions(Registry(store), mirror.from_environment(store)),
        Jobs(),
        Access(),
    )
    # Gradio otherwise summarises its last 10,000 events after every event, analytics or not.
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "100")
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", "1000")

    def place_of(model: str) -> str:
        catalogue.refresh()
        name = catalogue.resolve(model)
        if name in playgrounds.offered(catalogue):
            return "experiments"
        return "transfer" if name in catalogue.names("transfer") else "generate"

    with gr.Blocks(title="CatGAN Explorer", analytics_enabled=False) as page:
        controls.html(_HTML.header())
        navigator = Navigator(place_of)
        with gr.Tabs() as tabs:
            with gr.Tab("Generate", id="generate") as tab:
                generate.build(catalogue, page, tab)
            with gr.Tab("Temperature", id="temperature") as tab:
                temperature.build(catalogue, page, tab)
            with gr.Tab("How it works", id="how") as lessons:
                part = how_it_works.build(catalogue, page)
            with gr.Tab("Compare", id="compare") as tab:
                compare.build(catalogue, page, tab)
            if transfer.offered(catalogue):
                with gr.Tab("Transfer", id="transfer") as tab:
                    transfer.build(catalogue, page, tab)
            with gr.Tab("Experiments", id="experiments") as tab:
                experiments.build(tab)
                playgrounds.build(catalogue, tab)
            with gr.Tab("Rate", id="rate") as tab:
                rate.build(sessions, tab)
            with gr.Tab("Human scores", id="scores") as tab:
                scores.build(sessions, tab, catalogue)
            with gr.Tab("Train", id="train", visible=not on_a_space()) as tab:
                train.build(catalogue, jobs, access, tab)
        navigator.steer(tabs, part, lessons)
        controls.html(_HTML.footer())
        api.build(catalogue)
    page.queue(max_size=MAX_QUEUE)
    return Page(page, sessions, jobs, access, catalogue)


def start(page: Page, host: str | None = None, port: int | None = None, share: bool = False) -> str:
    """Serve the page in the background and return its address."""
    share = page.access.settle(host, share)
    page.sessions.start()
    scripts = ((paths.ASSETS / name).read_text(encoding="utf-8") for name in ("page.js", "rate.js"))
    _, address, _ = page.blocks.launch(
        server_name=host,
        server_port=port,
        share=share,
        theme=gr.themes.Default(primary_hue="violet", font=["system-ui", "sans-serif"]),
        css_paths=[paths.ASSETS / "page.css", paths.ASSETS / "rate.css"],
        head=str(_HTML.scripts(scripts)),
        favicon_path=paths.ASSETS / "icon.svg",
        footer_links=["api", "settings"],
        run_history=False,
        ssr_mode=False,
        state_session_capacity=_SESSIONS,
        max_file_size=MAX_FILE_BYTES if page.access.local else 1,
        blocked_paths=[str(paths.home())],
        app_kwargs={"routes": rate.routes(page.sessions)},
        prevent_thread_lock=True,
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
        preload = page.catalogue and page.catalogue.preload(fetch)
        start(page, host, port, share)
        if preload:
            preload()
        while True:
            time.sleep(60)
    except KeyboardInterrupt:
        pass
    finally:
        page.close()
