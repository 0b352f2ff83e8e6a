"""`catgan serve`."""

import gc
from typing import Annotated

from typer import Argument, Option


def serve(
    models: Annotated[
        list[str] | None, Argument(metavar="[MODEL]...", help="Shown first, and to every visitor.")
    ] = None,
    host: Annotated[str | None, Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: from 7860 up.")] = None,
    share: Annotated[bool, Option("--share", help="Also get a public link from Gradio.")] = False,
    fetch: Annotated[
        bool, Option(help="Download the pretrained base and the game's real text, if missing.")
    ] = True,
) -> None:
    """Start the page."""
    gc.disable()  # It slows the imports. `launch` enables it once the page has started.
    try:
        from catgan.models.catalogue import Catalogue
        from catgan.storage.finding import find
        from catgan.ui.page import build, launch

        launch(build(Catalogue([find(model) for model in models or []])), host, port, share, fetch)
    finally:
        gc.enable()
