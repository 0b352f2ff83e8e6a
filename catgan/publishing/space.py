"""Deploying the page: a Space, its private ratings dataset, and the settings that join them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import HfApi, SpaceHardware

from catgan import hub, paths
from catgan.errors import CatGANError, one_of
from catgan.publishing import bundle
from catgan.publishing.upload import upload
from catgan.storage.checkpoint import Checkpoint
from catgan.study import mirror
from catgan.study.registry import Registry
from catgan.study.store import Store

_PAID = {
    "cpu": "A Gradio Space on CPU hardware needs PRO, Team or Enterprise. A free account can use "
    "--hardware zerogpu.",
    "zerogpu": "A free account gets two ZeroGPU Spaces, once it is 30 days old and has a verified "
    "email address.",
}


class Deployed(NamedTuple):
    url: str
    dataset: str


def deploy(
    space: str,
    *,
    hardware: str | None = None,
    dataset: str | None = None,
    models: Sequence[Checkpoint] = (),
    studies: Sequence[str] = (),
    secret: str | None = None,
    private: bool = False,
    api: HfApi | None = None,
) -> Deployed:
    """Create or update the Space. `secret` is the only token that is stored there.

    Without `hardware`, a new Space gets a CPU and an existing one keeps what it has.
    """
    api, space = api or hub.client(), hub.check_repo(space)
    dataset = hub.check_repo(dataset or f"{space}-ratings")
    asked = hardware and one_of("hardware", hardware, bundle.HARDWARE)
    registry = Registry(Store(paths.home()))
    chosen = list(map(registry.get, studies))
    with hub.explained(f"look for the Space {space}"):
        exists = api.repo_exists(space, repo_type="space")
        now = api.get_space_runtime(space).requested_hardware if exists else None
    route = asked or ("zerogpu" if now == bundle.HARDWARE["zerogpu"].flavour else "cpu")
    flavour = SpaceHardware(bundle.HARDWARE[route].flavour)
    with tempfile.TemporaryDirectory() as folder:
        bundle.write(Path(folder), route, models)
        try:
            with hub.explained(f"set up the Space {space}"):
                if not exists:
                    api.create_repo(
                        space,
                        repo_type="space",
                        private=private,
                        space_sdk="gradio",
                        space_hardware=flavour,
                    )
                elif asked and now != flavour:
                    api.request_space_hardware(space, flavour)
        except hub.HubError as error:
            raise CatGANError(f"{error} {_PAID[route] * (error.status == 402)}".strip()) from None
        backup = mirror.HubMirror(registry.store, dataset, api)
        with hub.explained(f"set up the dataset {dataset}"):
            backup.ensure_private()
        for study in chosen:
            registry.add(study)
            backup.publish(study.id)
        with hub.explained(f"upload to the Space {space}"):
            api.add_space_variable(space, mirror.VARIABLE, dataset)
            if secret:
                api.add_space_secret(space, "HF_TOKEN", secret)
            upload(api, Path(folder), space, "space", bundle.OURS)
    return Deployed(f"{api.endpoint}/spaces/{space}", dataset)
