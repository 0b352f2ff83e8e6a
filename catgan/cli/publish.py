"""`catgan push` and `catgan deploy`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from catgan.cli.options import Force, Model
from catgan.errors import CatGANError

SPACE_TOKEN = "CATGAN_SPACE_TOKEN"


def _login() -> str:
    from huggingface_hub import get_token

    if token := get_token():
        return token
    raise CatGANError("Log in to Hugging Face first, with: hf auth login")


def push(
    model: Model,
    repo: Annotated[str, Argument(metavar="USER/REPO")],
    public: Annotated[
        bool, Option("--public", help="Allow a public repository, and make a new one public.")
    ] = False,
    force: Force = False,
) -> None:
    """Upload a model and its card to the Hub, without its logged sentences or its judge."""
    from catgan.publishing.model import push
    from catgan.storage.finding import find

    checkpoint = find(model)
    _login()
    print(push(checkpoint, repo, private=not public, force=force))


def deploy(
    space: Annotated[str, Argument(metavar="USER/SPACE")],
    hardware: Annotated[
        str | None, Option(help="cpu (needs a paid plan; default for a new Space) or zerogpu.")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="Add a model. May be repeated.")
    ] = None,
    studies: Annotated[
        list[str] | None, Option("--study", metavar="STUDY", help="Add a study. May be repeated.")
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="USER/NAME", help="For ratings. Default: USER/SPACE-ratings.")
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Refuse a public Space, and make a new one private.")
    ] = False,
    store_login_token: Annotated[
        bool,
        Option(
            "--store-login-token",
            help=f"Let the Space back ratings up with your own token. Safer: put a token that can "
            f"write only to the dataset in {SPACE_TOKEN}.",
        ),
    ] = False,
    dry_run: Annotated[
        Path | None, Option(metavar="DIR", help="Write the files here, and contact nobody.")
    ] = None,
    force: Force = False,
) -> None:
    """Put the page on a Hugging Face Space, or update it."""
    from catgan import hub
    from catgan.publishing import bundle
    from catgan.publishing.space import deploy
    from catgan.storage.finding import find

    hub.check_repo(space)
    checkpoints = [find(model) for model in models or []]
    if dry_run:
        bundle.write(dry_run, hardware or "cpu", checkpoints)
        print(f"Wrote the files of {space} to {dry_run}")
        return
    login = _login()
    secret = os.environ.get(SPACE_TOKEN) or (login if store_login_token else None)
    deployed = deploy(
        space,
        hardware=hardware,
        dataset=dataset,
        models=checkpoints,
        studies=studies or [],
        secret=secret,
        private=private,
        force=force,
    )
    print(f"{deployed.url}\nRatings go to the private dataset {deployed.dataset}.")
    for study in deployed.study_ids:
        print(f"Raters open the Space's own address, followed by /rate?study={study}")
    if not secret:
        print(
            "No token was stored. Ratings will not last unless the Space has the secret HF_TOKEN: "
            f"make a token that can write to {deployed.dataset}, and add it in the Space's "
            f"settings, or put it in {SPACE_TOKEN} and deploy again.",
            file=sys.stderr,
        )
