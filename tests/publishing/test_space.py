import json
import sys
import time
from pathlib import Path

import pytest
import yaml
from gradio_client import Client

from catgan import paths
from catgan.publishing import bundle
from catgan.study.registry import Registry
from catgan.study.store import Store
from catgan.ui.access import REFUSAL
from tests import raters
from tests.serving import sender, served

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
    run("deploy", "me/cats", "--study", "trial")
    secret = b"weak-system"
    assert any(secret in content for content in hub.repos[DATASET].files.values())
    assert not any(secret in content for content in hub.repos[SPACE].files.values())


@pytest.mark.parametrize(("status", "advice"), [(402, "--hardware zerogpu"), (403, "write access")])
def test_a_refusal_is_explained(run, hub, few_models, status, advice):
    hub.faults["repos/create"] = status
    assert advice in run("deploy", "me/cats", code=1)


def test_the_checkout_is_a_space_too():
    root, front = Path(__file__).parents[2], bundle.front_matter()
    assert (root / "README.md").read_text().startswith(front)
    values = next(yaml.safe_load_all(front))
    assert f"gradio=={values['sdk_version']}\n" in (root / "requirements.txt").read_text()
    assert len(values["short_description"]) <= 60


def test_the_dry_run_alone_serves_as_a_space_and_flushes_on_shutdown(run, hub, home, tmp_path):
    run("deploy", "me/cats", "--hardware", "zerogpu", "--dry-run", tmp_path / "dry")
    variables = {"SPACE_ID": "me/cats", "SYSTEM": "spaces", "CATGAN_MIRROR": DATASET[1]}
    script = "import catgan.paths as p, runpy; assert p.PACKAGE.parent.name == 'dry'; "
    command = [sys.executable, "-c", script + "runpy.run_path('app.py', run_name='__main__')"]
    with served(command, tmp_path / "dry", **variables) as (process, client):
        api = Client(str(client.base_url), verbose=False, analytics_enabled=False)
        assert len(api.predict("yelp/catgan", "positive", 2, 1, 0, api_name="/sample")) == 2
        config = client.get("/config").json()
        button = next(c["id"] for c in config["components"] if c["props"].get("value") == "Train")
        event = next(e for e in config["dependencies"] if [button, "click"] in e["targets"])
        data = [None, "mle", "", 1, "", "", "utf-8-sig"]
        client.post(
            "/gradio_api/queue/join",
            json={"data": data, "fn_index": event["id"], "session_hash": "s"},
        )
        assert REFUSAL in client.get("/gradio_api/queue/data?session_hash=s").text
        send, who = sender(client), {"token": "a" * 16}
        item = send("begin", who)["item"]
        assert send("answer", who | {"item": item["handle"], "scores": [4]})["done"] == 1
        for _ in range(3):  # As when `make` passes on a signal that its whole group was sent.
            process.terminate()
            time.sleep(0.02)
        assert process.wait() == 0
    stored = [r for file in hub.repos[DATASET].files.values() for r in json.loads(file)["records"]]
    assert [record["body"]["scores"] for record in stored if record["kind"] == "answer"] == [[4]]
