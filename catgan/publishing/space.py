"""Deploying the page: a Space, its private ratings dataset, and the settings that join them."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import HfApi, SpaceHardware

from catgan import hub, paths
from catgan.errors import CatGANError, Option, one_of
from catgan.models.pretrained.base import base_of
from catgan.publishing import bundle
from catgan.publishing.upload import files_of, is_public, not_ours, upload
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
_NEW_README = re.compile(
    rb"---\n.*?\n---\s*(Check out the configuration reference \S* \S*)?\s*", re.S
)
"""What the Hub puts into a new Space."""


class Deployed(NamedTuple):
    url: str
    dataset: str
    study_ids: list[str]


def deploy(
    space: str,
    *,
    hardware: str | None = None,
    dataset: str | None = None,
    models: Sequence[Checkpoint] = (),
    studies: Sequence[str] = (),
    secret: str | None = None,
    private: bool = False,
    force: bool = False,
) -> Deployed:
    """Create or update the Space. `secret` is the only token that is stored there.

    Without `hardware`, a new Space gets a CPU and an existing one keeps what it has. Unless
    `force`, a Space that holds another app is refused.
    """
    api, space = hub.client(), hub.check_repo(space)
    dataset = hub.check_repo(dataset or f"{space}-ratings")
    hardware = hardware and one_of("hardware", hardware, bundle.HARDWARE)
    registry = Registry(Store(paths.home()))
    chosen = list(map(registry.get, studies))
    with hub.explained(f"look for the Space {space}"):
        exists = api.repo_exists(space, repo_type="space")
        present = api.get_space_runtime(space).requested_hardware if exists else None
        _check_visibility(api, space, dataset, private)
        if exists and not (force or _may_replace(api, space)):
            raise not_ours(space)
    route = hardware or ("zerogpu" if present == bundle.HARDWARE["zerogpu"].flavour else "cpu")
    flavour = SpaceHardware(bundle.HARDWARE[route].flavour)
    with tempfile.TemporaryDirectory() as folder:
        bundle.write(Path(folder), route, models, _restricted_bases(api, models))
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
                elif hardware and present != flavour:
                    api.request_space_hardware(space, flavour)
        except hub.HubError as error:
            if error.status == 402:
                raise CatGANError(f"{error} {_PAID[route]}") from None
            raise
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
            upload(api, Path(folder), space, "space", bundle.OURS, first=bundle.MARKER)
    return Deployed(f"{api.endpoint}/spaces/{space}", dataset, [study.id for study in chosen])


def _check_visibility(api: HfApi, space: str, dataset: str, private: bool) -> None:
    if is_public(api, dataset, "dataset"):
        raise CatGANError(
            f"The dataset {dataset} is public and would show everyone the ratings, so nothing was "
            "uploaded. Make it private in its settings, or name another with ",
            Option("dataset"),
            ".",
        )
    if private and is_public(api, space, "space"):
        raise CatGANError(
            f"The Space {space} is public, so nothing was uploaded. Make it private in its "
            "settings first."
        )


def _may_replace(api: HfApi, space: str) -> bool:
    """Whether the Space is as the Hub created it, or holds an earlier deployment."""
    names = set(files_of(api, space, "space"))
    if names == {"README.md"}:
        return bool(_NEW_README.fullmatch(hub.download(api, space, "README.md", "space")))
    return not names or bundle.MARKER in names


def _restricted_bases(api: HfApi, models: Sequence[Checkpoint]) -> set[str]:
    """The names of the models' bases that cannot be downloaded without a token."""
    restricted = set()
    for name in {base.name for base in map(base_of, models) if base and base.on_hub}:
        with hub.explained(f"look for the base model {name}"):
            info = api.model_info(name)
        if info.private or info.gated:
            restricted.add(name)
    return restricted
