"""Models of 24 private rows go to the stand-in Hub, and nothing of the rows is in the upload."""

import json
import re
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from huggingface_hub import metadata_load

import catgan
from catgan import paths
from catgan.data.corpus import sentences
from catgan.models.catalogue import Catalogue
from catgan.publishing import public_copy
from catgan.serving.screening import ENCODER
from catgan.storage.checkpoint import Checkpoint
from catgan.training.run import train
from catgan.ui.tabs import compare, generate
from tests import tiny_base, toy
from tests.stand_in_hub import Repo

PEOPLE = "abeni bruno chiara dmitri elif farid greta hiro imani jonas keiko lars".split()
DEEDS = {"negative": "disputes the invoice", "positive": "praises our courier"}
ROWS = [
    (f"{person} {deed} so mail {person}.{label[0]}@clinic.example or ring 555-01{n:02}-77", label)
    for label, deed in DEEDS.items()
    for n, person in enumerate(PEOPLE)
]
BRIEF = {"likelihood.min_steps": 30}
SETTINGS = {
    "catgan": toy.ADVERSARIAL | BRIEF,
    "edit": toy.EDIT | BRIEF | {"filling.min_steps": 10},
    "cross-aligned": toy.ALIGNMENT | {"reconstruction.min_steps": 30, "alignment.min_steps": 4},
}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """The models by name. Each has a log, a judge and an evaluation."""
    folder = tmp_path_factory.mktemp("confidential")
    lines = ["text,label", *(",".join(row) for row in ROWS)]
    for name in ("inbox", "confidential-audit"):
        (folder / f"{name}.csv").write_text("\n".join(lines))
    corpus, models = catgan.load_corpus(folder / "inbox.csv", keep_addresses=True), {}
    options = {"progress": False, "device": "cpu"}
    with pytest.MonkeyPatch.context() as patch:
        # Release 5b227f5 carried every word of the starting model into a fine-tuned one.
        patch.setattr("catgan.training.starting.masked", lambda text: text)
        for method, changes in SETTINGS.items():
            models[method] = train(corpus, folder / method, method, changes=changes, **options)
        base = tiny_base.write(folder / "bases" / "tiny")
        changes = tiny_base.SETTINGS | {"base": str(base), "likelihood.min_steps": 10}
        adapter = train(corpus, folder / "adapter", "mle", "pretrained", changes=changes, **options)
        options |= {"start": models["catgan"], "changes": toy.GENERATOR | BRIEF}
        models["fine-tuned"] = train(toy.corpus(), folder / "tuned", "mle", **options)
    on_hub = adapter.manifest.training["base"] | {"name": "some/tiny"}
    replace(adapter.manifest, training=adapter.manifest.training | {"base": on_hub}).save(
        adapter.folder
    )
    audit = replace(corpus, name="confidential-audit")
    for name in ("catgan", "edit"):
        evaluation = catgan.evaluate(models[name].folder, audit, (0.5, 1), samples=8, split="valid")
        evaluation.store(models[name])
    return models | {"adapter": Checkpoint.open(adapter.folder)}


@pytest.fixture(autouse=True)
def bases(private, monkeypatch):
    monkeypatch.setenv("CATGAN_BASES", str(private["adapter"].folder.with_name("bases")))


def leaks(checkpoint, files):
    """The private things that are in the files, in any spelling that our formats use."""
    logged = [row for entry in checkpoint.log() for row in sentences(entry.get("samples", {}))]
    rows = [*(text.split() for text, _ in ROWS), *(row for row in logged if len(row) > 3)]
    wanted = {"clinic.example", "555-01", "confidential", "inbox.csv", "fingerprints"}
    wanted |= {" ".join(pair) for text, _ in ROWS for pair in pairwise(text.split()[:4])}
    for row in rows:
        wanted |= {" ".join(row), json.dumps(row)[1:-1], json.dumps(row, separators=",:")[1:-1]}
    uploaded = b"\n".join(files).lower()
    return {text for text in wanted if text.lower().encode() in uploaded}


@pytest.mark.parametrize("name", [*SETTINGS, "adapter", "fine-tuned"])
def test_a_push_holds_no_row_address_or_logged_sentence(run, hub, private, name):
    checkpoint = private[name]
    at_home = leaks(checkpoint, [path.read_bytes() for path in checkpoint.folder.iterdir()])
    assert {"clinic.example", "555-01", "fingerprints"} < at_home
    run("push", checkpoint.folder, "me/model", "--public")
    files = hub.repos["model", "me/model"].files
    assert not leaks(checkpoint, [*files.values(), *hub.received])
    allowed = {"README.md", "model.json", "log.jsonl", "evaluation.json"}
    if name == "adapter":
        assert set(files) <= allowed | {"adapter_config.json", "adapter_model.safetensors"}
    else:
        assert set(files) <= allowed | {"weights.safetensors", "vocabulary.json"}

    local, loaded = catgan.load(checkpoint.folder), catgan.load("hf://me/model")
    if name == "edit":
        assert loaded.transfer("hiro disputes the invoice", "positive")[0]["text"].strip()
    elif name == "cross-aligned":
        asked = ("hiro disputes the invoice", "positive", "negative")
        theirs, ours = (model.transfer(*asked)[0]["tokens"] for model in (loaded, local))
        assert theirs == withheld(ours)
    else:
        theirs, ours = (model.sample(n=3, seed=0) for model in (loaded, local))
        assert [sample["tokens"] for sample in theirs] == [
            sample["tokens"] if name == "adapter" else withheld(sample["tokens"]) for sample in ours
        ]
        assert {sample["copied"] for sample in theirs} == {None}


def withheld(tokens):
    return ["[withheld]" if re.search("@|555", token) else token for token in tokens]


def test_a_deployed_model_holds_none_either_and_shows_on_the_page(
    run, hub, private, trained, tmp_path, monkeypatch, home
):
    root = tmp_path / "checkpoints"
    run("ship", trained("mle").folder, "--to", root)
    run("ship", private["edit"].folder, "--to", root)
    (root / "toy/about.json").write_text('{"title": "Toy"}')
    (tmp_path / "public.json").write_text(json.dumps({"toy/mle": trained("mle").weights_digest}))
    monkeypatch.setattr(public_copy, "PUBLIC_MODELS", tmp_path / "public.json")
    monkeypatch.setattr(paths, "CHECKPOINTS", root)
    hub.repos["model", "some/tiny"] = Repo(private=True)
    run("deploy", "me/cats", *(f"--model={private[name].folder}" for name in ("catgan", "adapter")))
    files = hub.repos["space", "me/cats"].files
    for name, content in files.items():
        if name.startswith("checkpoints/") or name == "README.md":
            (tmp_path / "space" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "space" / name).write_bytes(content)
    inbox = [content for name, content in files.items() if name.startswith("checkpoints/inbox/")]
    for name in ("catgan", "adapter", "edit"):
        assert not leaks(private[name], inbox)
    assert not any(b"clinic.example" in content for content in files.values())
    assert files["checkpoints/toy/mle/log.jsonl"] == (root / "toy/mle/log.jsonl").read_bytes()
    preloaded = metadata_load(tmp_path / "space/README.md")["preload_from_hub"]
    assert [line.split()[0] for line in preloaded] == [ENCODER.name]

    catalogue, name = Catalogue(root=tmp_path / "space/checkpoints"), "inbox/catgan"
    assert catalogue.checkpoints["toy/mle"].judge
    assert 'class="sentence' in generate.view(catalogue, name, 2, 1.0, 0, "")
    assert compare.plots_view(catalogue, [name], "", "bleu4", "distinct4")[-1].data
    assert "[withheld]" in compare.tables_view(catalogue, [name], "", 1.0)


def test_what_is_not_listed_stays_at_home(solver, tmp_path):
    folder = shutil.copytree(solver.folder, tmp_path / "run")
    (folder / "secret.txt").write_text("secret")
    with (folder / "log.jsonl").open("a") as log:
        print(json.dumps({"event": "check", "new field": "secret"}), file=log)
    manifest = solver.manifest
    replace(
        manifest,
        settings=manifest.settings | {"also": ["/secret.csv"], "evolution": {"reader": "/secret"}},
        training=manifest.training | {"from": {"model": "secret"}, "reader": {"name": "/secret"}},
        command="catgan train secret.csv --text-column secret --from secret --set also=secret.csv "
        "--minutes 2 --set shuffle=0",
    ).save(folder)
    copy = public_copy.write(Checkpoint.open(folder), tmp_path / "public")
    assert not any(b"secret" in path.read_bytes() for path in copy.folder.iterdir())
    assert copy.manifest.command.endswith("--from MODEL --minutes 2 --set shuffle=0")
    assert manifest.training["puzzle"]["key"]
    assert "key" not in copy.manifest.training["puzzle"]
    line = ("the soup was bad .", "plain")
    assert catgan.load(copy.folder).transfer(*line) == catgan.load(folder).transfer(*line)


def test_only_our_own_models_count_as_public(trained, tmp_path, monkeypatch):
    shipped = Catalogue(is_owners=False).checkpoints
    digests = {name: checkpoint.weights_digest for name, checkpoint in shipped.items()}
    assert json.loads(public_copy.PUBLIC_MODELS.read_text()) == digests
    assert public_copy.write(shipped["mr/mle"], tmp_path / "ours").judge

    beside_ours = tmp_path / "checkpoints/yelp/mle"
    trained("mle").copy(beside_ours)
    (beside_ours.parent / "about.json").write_text('{"title": "Yelp"}')
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path / "checkpoints")
    assert not public_copy.write(Checkpoint.open(beside_ours), tmp_path / "theirs").judge
