import json
import re

import pytest

import catgan
from catgan.errors import CatGANError
from catgan.storage.finding import find
from tests.stand_in_hub import Repo

REPO = ("model", "me/toy")


def test_a_shipped_model_is_pushed_whole(run, hub):
    assert run("push", "yelp/catgan", "me/toy").strip() == "hf://me/toy"
    shipped, repo = find("yelp/catgan"), hub.repos[REPO]
    assert repo.private
    own = {path.name: path.read_bytes() for path in [*shipped.folder.iterdir(), shipped.judge_path]}
    assert repo.files == own | {"README.md": repo.files["README.md"]}
    assert shipped.manifest.command in repo.files["README.md"].decode()
    assert catgan.load("hf://me/toy").sample(seed=0) == catgan.load("yelp/catgan").sample(seed=0)


def test_a_public_repository_gets_nothing_unless_that_is_asked_for(run, hub, trained):
    hub.repos[REPO] = repo = Repo(private=False)
    assert "--public" in run("push", trained("mle").folder, "me/toy", "--force", code=1)
    assert not [path for path in hub.requests if re.search("preupload|commit|validate", path)]
    run("push", trained("mle").folder, "me/toy", "--public")
    assert "weights.safetensors" in repo.files


@pytest.mark.parametrize("name", ["README.md", "model.json", "pytorch_model.bin"])
def test_an_unrelated_repository_is_left_alone(run, hub, trained, name):
    hub.repos[REPO] = repo = Repo(private=True, files={name: b"theirs", "notes.txt": b"kept"})
    assert "--force" in run("push", trained("mle").folder, "me/toy", code=1)
    assert not repo.commits
    run("push", trained("mle").folder, "me/toy", "--force")
    assert (repo.commits, repo.files["notes.txt"]) == (1, b"kept")


def test_an_earlier_push_is_replaced_unless_its_card_was_edited(run, hub, trained):
    released = {
        ".gitattributes": b"",
        "README.md": b"# me/toy\n\nIts vocabulary lists words of that text.\n",
        "judge-0123.safetensors": b"hashes",
    }
    hub.repos[REPO] = repo = Repo(private=True, files=released)
    run("push", trained("mle").folder, "me/toy")
    assert {".gitattributes", "judge-0123.safetensors"} & set(repo.files) == {".gitattributes"}
    run("push", trained("edit").folder, "me/toy")
    assert json.loads(repo.files["model.json"])["method"] == "edit"
    repo.files["README.md"] = repo.files["README.md"].replace(b"## Limits", b"My words\n## Limits")
    assert "edited" in run("push", trained("mle").folder, "me/toy", code=1)
    assert b"My words" in repo.files["README.md"]


def test_a_networks_sign_in_page_is_named(run, hub, trained):
    hub.faults["/"] = "portal"
    folder = trained("mle").folder
    for command in (["sample", "hf://me/toy"], ["push", folder, "me/toy"], ["deploy", "me/cats"]):
        assert "sign-in page" in run(*command, code=1)


def test_the_hub_is_told_nothing_about_this_computer(run, hub, trained, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", False)
    run("push", trained("mle").folder, "me/toy")
    run("sample", "hf://me/toy")
    sent = b"".join(hub.received).decode()
    assert not re.search(
        f"torch/|agent/|/api/agent|/api/telemetry|{re.escape(str(tmp_path.parent))}", sent
    )
    hub.requests.clear()
    run("sample", "my-secret/model", code=1)
    assert not hub.requests


def test_a_missing_or_foreign_repository_is_named(hub):
    hub.repos["model", "me/bert"] = Repo(files={"pytorch_model.bin": b"pickle"})
    with pytest.raises(CatGANError, match="not a CatGAN Explorer model"):
        catgan.load("hf://me/bert")
    with pytest.raises(CatGANError, match="no such repository"):
        catgan.load("hf://me/nothing")
