"""Putting the tabs together, and launching the server."""

import gradio as gr

from catgan import paths
from catgan.errors import CatGANError
from catgan.evaluation.comparison import Comparison
from catgan.models.catalogue import Catalogue
from catgan.models.device import tune_process
from catgan.ui import api, compare, controls, evolution, generate, temperature, transfer

_HEADER = (
    '<header class="masthead"><h1>CatGAN Explorer</h1>'
    "<p>Small, really trained models that write by category</p></header>"
)
_FOOTER = (
    '<p class="note credit">After <a href="https://arxiv.org/abs/1911.06641" target="_blank" '
    'rel="noopener">CatGAN</a> by Liu, Wang and Liang (2020) and '
    '<a href="https://arxiv.org/abs/1705.09655" target="_blank" rel="noopener">cross-alignment</a> '
    "by Shen, Lei, Barzilay and Jaakkola (2017). The models learned from public "
    "text, and what they write may be false or rude.</p>"
)


def build(catalogue: Catalogue | None = None) -> gr.Blocks:
    catalogue = catalogue or Catalogue()
    if not catalogue.names():
        raise CatGANError(f"There are no models in {catalogue.root}.")
    comparison = Comparison(catalogue)
    with gr.Blocks(title="CatGAN Explorer", analytics_enabled=False) as page:
        controls.html(_HEADER)
        with gr.Tabs():
            with gr.Tab("Generate"):
                generate.build(catalogue, page)
            with gr.Tab("Temperature") as tab:
                temperature.build(catalogue, comparison, tab)
            with gr.Tab("Compare") as tab:
                compare.build(catalogue, comparison, tab)
            with gr.Tab("Evolution") as tab:
                evolution.build(catalogue, tab)
            if catalogue.names("transfer"):
                with gr.Tab("Transfer") as tab:
                    transfer.build(catalogue, tab)
        controls.html(_FOOTER)
        api.build(catalogue)
    return page


def launch(
    page: gr.Blocks, host: str | None = None, port: int | None = None, block: bool = True
) -> str:
    """Serve the page and return its address."""
    tune_process(threads=1)  # Requests are small, and two of them run at once.
    script = (paths.ASSETS / "page.js").read_text(encoding="utf-8")
    _, address, _ = page.launch(
        server_name=host,
        server_port=port,
        theme=gr.themes.Default(primary_hue="violet", font=["system-ui", "sans-serif"]),
        css_paths=paths.ASSETS / "page.css",
        head=f"<script>{script}</script>",
        favicon_path=paths.ASSETS / "icon.svg",
        footer_links=["api", "settings"],
        run_history=False,
        ssr_mode=False,
        max_file_size="1kb",
        prevent_thread_lock=not block,
    )
    return address
