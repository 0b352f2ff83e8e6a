from types import SimpleNamespace

import httpx2
import pytest
import yaml

from catgan import paths
from catgan.hub import client
from catgan.publishing import bundle, upload
from catgan.serving.screening import ENCODER
from catgan.study.registry import Registry
from catgan.study.store import Store
from tests import raters
from tests.stand_in_hub import Repo

SPACE, DATASET = ("space", "me/cats"), ("dataset", "me/cats-ratings")


@pytest.fixture
def few_models(monkeypatch, run, trained, tmp_path, home):
    """Toy models stand in for the shipped ones, with private files lying beside them."""
    root = tmp_path / "checkpoints"
    run("ship", trained("mle").folder, "--to", root)
    for name in ("toy/mle/state.safetensors", "toy/ratings.sqlite", ".env"):
        (root / name).write_text("private")
    trained("edit").copy(home / "models/toy/edit")
    monkeypatch.setattr(paths, "CHECKPOINTS", root)


def test_deploy_uploads_what_a_dry_run_writes_and_no_token(run, hub, few_models, trained, tmp_path):
    extra = ("--model", trained("catgan").folder)
    run("deploy", "me/cats", *extra, "--dry-run", tmp_path / "dry")
    assert not hub.repos
    run("deploy", "me/cats", *extra)
    space, dry = hub.repos[SPACE], (p for p in (tmp_path / "dry").rglob("*") if p.is_file())
    assert space.files == {p.relative_to(tmp_path / "dry").as_posix(): p.read_bytes() for p in dry}
    assert b"private" not in space.files.values()
    models = {name for name in space.files if name.endswith("model.json")}
    assert models == {f"checkpoints/toy/{method}/model.json" for method in ("mle", "catgan")}
    assert (space.hardware, space.secrets) == ("cpu-basic", {})
    assert space.variables == {"CATGAN_MIRROR": "me/cats-ratings"}
    assert hub.repos[DATASET].private


def test_deploying_again_keeps_the_hardware_and_drops_stale_files(
    run, hub, few_models, monkeypatch
):
    run("deploy", "me/cats", "--hardware", "zerogpu", "--store-login-token")
    space = hub.repos[SPACE]
    assert space.secrets == {"HF_TOKEN": hub.token}
    space.files |= {"catgan/old.py": b"", "NOTES.md": b""}
    monkeypatch.setenv("CATGAN_SPACE_TOKEN", "hf_narrow")
    run("deploy", "me/cats")
    assert (space.hardware, space.secrets) == ("zero-a10g", {"HF_TOKEN": "hf_narrow"})
    assert {"catgan/old.py", "NOTES.md"} & set(space.files) == {"NOTES.md"}
    assert b"@spaces.GPU" in space.files["app.py"]
    assert b'python_version: "3.12.12"' in space.files["README.md"]


def test_a_studys_key_goes_to_the_dataset_alone(run, hub, few_models, home):
    Registry(Store(home)).add(raters.study())
    assert f"/rate?study={raters.study().id}" in run("deploy", "me/cats", "--study", "trial")
    secret = b"weak-system"
    assert any(secret in content for content in hub.repos[DATASET].files.values())
    assert not any(secret in content for content in hub.repos[SPACE].files.values())


@pytest.mark.parametrize(("status", "advice"), [(402, "--hardware zerogpu"), (403, "write access")])
def test_a_refusal_is_explained(run, hub, few_models, status, advice):
    hub.faults["repos/create"] = status
    assert advice in run("deploy", "me/cats", code=1)


def test_the_front_matter_is_one_that_the_hub_takes():
    values = next(yaml.safe_load_all(bundle.front_matter("cpu", [ENCODER])))
    assert f"gradio=={values['sdk_version']}\n" in paths.REQUIREMENTS.read_text()
    assert len(values["short_description"]) <= 60


def test_commits_are_small_and_a_new_space_starts_only_when_whole(run, hub, few_models):
    run("deploy", "me/cats")
    space = hub.repos[SPACE]
    assert len(space.history) > 1
    assert max(map(len, space.history)) <= 100
    assert "app.py" in space.history[-1]
    hub.requests.clear()
    run("deploy", "me/cats")
    assert not [path for path in hub.requests if "preupload" in path]


@pytest.mark.parametrize("fault", ["lost", 429])
def test_a_failed_commit_is_tried_again_and_lands_once(hub, tmp_path, monkeypatch, fault):
    (tmp_path / "file").write_text("content")
    hub.repos[SPACE], hub.faults["commit"], hub.retry_after, pauses = Repo(), fault, 30, []
    clock = SimpleNamespace(sleep=lambda seconds: (pauses.append(seconds), hub.faults.clear()))
    monkeypatch.setattr(upload, "time", clock)
    upload.upload(client(), tmp_path, SPACE[1], "space", (), first="")
    assert hub.repos[SPACE].history == [{"file": b"content"}]
    assert (pauses == [30]) == (fault == 429)


def test_a_commit_gets_longer_than_the_hub_gives_itself(hub, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("content")
    hub.repos[SPACE], allowed, send = Repo(), {}, httpx2.HTTPTransport.handle_request

    def watch(transport, request):
        allowed["/commit/" in request.url.path] = request.extensions["timeout"]["read"]
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", watch)
    upload.upload(client(), tmp_path, SPACE[1], "space", (), first="")
    assert 60 < allowed[True] < 600
    assert 7 < allowed[False] < 60


def test_a_space_gets_every_file_that_the_page_may_read(few_models, tmp_path):
    """Only the experiments' logs and CSV copies stay behind. The page draws from their JSON."""
    bundle.write(tmp_path / "space")
    for name, folder in {"catgan": paths.PACKAGE, "assets": paths.ASSETS}.items():
        files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        absent = [path for path in files if not (tmp_path / "space" / name / path).is_file()]
        spare = ("*.pyc", "py.typed", ".*", "experiments/*.csv", "experiments/logs/*.jsonl")
        assert not [path for path in absent if not any(map(path.match, spare))]


def test_a_space_gets_the_tables_among_the_assets(few_models, tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "ASSETS", tmp_path)
    (tmp_path / "pairs.tsv").write_text("good\tbad\n")
    bundle.write(tmp_path / "space")
    assert (tmp_path / "space/assets/pairs.tsv").read_text() == "good\tbad\n"


def test_a_public_dataset_or_space_is_refused_before_anything_changes(run, hub, few_models):
    hub.repos[DATASET] = Repo(private=False)
    assert "me/cats-ratings is public" in run("deploy", "me/cats", code=1)
    assert hub.repos == {DATASET: Repo(private=False)}
    run("deploy", "me/cats", "--dataset", "me/other")
    assert hub.repos[SPACE].variables == {"CATGAN_MIRROR": "me/other"}
    hub.repos = {SPACE: Repo(private=False)}
    assert "me/cats is public" in run("deploy", "me/cats", "--private", code=1)
    assert hub.repos == {SPACE: Repo(private=False)}
    hub.repos[SPACE].private = True
    run("deploy", "me/cats", "--private")
    assert "app.py" in hub.repos[SPACE].files


@pytest.mark.parametrize(
    "files", [{"app.py": b"theirs", "assets/logo.svg": b""}, {"README.md": b"---\na: b\n---\nMine"}]
)
def test_a_space_with_another_app_is_left_alone(run, hub, few_models, files):
    hub.repos[SPACE] = Repo(files=dict(files))
    assert "--force" in run("deploy", "me/cats", "--hardware", "zerogpu", code=1)
    assert hub.repos == {SPACE: Repo(files=files)}
    run("deploy", "me/cats", "--force")
    assert b"catgan" in hub.repos[SPACE].files["app.py"]


def test_a_new_space_and_a_broken_off_deployment_count_as_ours(run, hub, few_models):
    readme = (
        b"---\ntitle: Cats\nsdk: gradio\n---\n\nCheck out the configuration reference at "
        b"https://huggingface.co/docs/hub/spaces-config-reference\n"
    )
    hub.repos[SPACE] = space = Repo(files={"README.md": readme, ".gitattributes": b""})
    run("deploy", "me/cats")
    whole, space.files = (
        space.files,
        {"README.md": readme, ".gitattributes": b""} | space.history[0],
    )
    run("deploy", "me/cats")
    assert space.files == whole


@pytest.mark.parametrize("taken", ["dry", "dry/notes.txt"])
def test_a_dry_run_writes_over_nothing(run, few_models, tmp_path, taken):
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).write_text("mine")
    assert "not an empty folder" in run("deploy", "me/cats", "--dry-run", tmp_path / "dry", code=1)
    assert (tmp_path / taken).read_text() == "mine"
    assert not (tmp_path / "dry/app.py").exists()
