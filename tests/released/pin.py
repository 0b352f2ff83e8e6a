"""Pins a release: stores something small in every format, with what the release read back from it.

Copy the Python files of this folder into a checkout of the release, and run there:

    python -m tests.released.pin tests/released/COMMIT

It was last run on 5b227f5, whose internals it names. The ratings are a script's, of toy systems.
"""

import io
import json
import os
import shlex
import shutil
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd

from catgan import paths
from catgan.cli import main
from catgan.experiments import work
from catgan.experiments.grid import Arm, Experiment
from catgan.experiments.runner import Campaign
from catgan.models.catalogue import find
from catgan.models.traces.catgan import CatGANTrace
from catgan.storage import files
from catgan.study.design import CHECK
from catgan.study.mirror import HubMirror, Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training import loop
from catgan.training.jobs import Jobs
from tests import raters, tiny_base, toy
from tests.pretrained import test_reading, test_rewrite
from tests.released import rating, surface

_SMALLER = {
    "embedding": 8,
    "representation_size": 8,
    "head_size": 4,
    "hidden": 6,
    "content": 8,
    "style": 2,
    "filters": 3,
    "buckets": 256,
    "min_steps": 6,
    "epochs": 0.01,
    "checks": 1,
    "rate": 0.002,
    "check_samples": 20,
}


def small(changes):
    return {key: _SMALLER.get(key.split(".")[-1], value) for key, value in changes.items()}


# These look like names on the Hub, so no path is stored. CATGAN_BASES leads to the folders.
ADAPTER = tiny_base.SETTINGS | {"base": "pinned/tiny-llama", "adapter.rank": 4}
READER = test_reading.evolving("pinned/tiny-reader")
EVOLVING_ADAPTER = READER | {"evolving_blocks": 1, "check_samples": 20}
REWRITER = test_rewrite.SETTINGS | {"base": "pinned/tiny-t5"}

MODELS = {
    "toy/mle": ("--method mle", toy.GENERATOR),
    "toy/catgan": ("--method catgan", toy.ADVERSARIAL | {"evolution.discriminator_warm_up": 150}),
    "toy/cross-aligned": ("--method cross-aligned", toy.ALIGNMENT),
    "toy/edit": ("--method edit", toy.EDIT | {"editor.buckets": 512}),
    "toy/mle-lm": ("--method mle --preset pretrained", ADAPTER),
    "toy/catgan-lm": ("--method catgan --preset pretrained --from toy/mle-lm", EVOLVING_ADAPTER),
    "toy/rewrite": ("--method rewrite", REWRITER),
}
TUNING = {key: value for key, value in small(toy.GENERATOR).items() if "generator." not in key}
RUNS = {
    # name: the data and method, the changed settings, and the phase to stop in
    "raw-table": ("cafe.csv --method mle", small(toy.GENERATOR), "likelihood"),
    "fine-tuning": ("cafe.csv --method mle --from toy/mle", TUNING, "likelihood"),
    "catgan": ("toy --method catgan", small(toy.ADVERSARIAL), "evolution"),
    "reader": ("toy --method catgan --preset reader", small(toy.GENERATOR) | READER, "evolution"),
    "mle-lm": ("toy --method mle --preset pretrained", small(ADAPTER), "likelihood"),
    "catgan-lm": (
        "toy --method catgan --preset pretrained --from toy/mle-lm",
        EVOLVING_ADAPTER,
        "evolution",
    ),
    "fluent": ("toy --method fluent", small(toy.FLUENT), "evolution"),
    "seqgan": ("toy --method seqgan", small(toy.RIVALS["seqgan"]), "adversarial"),
    "rankgan": ("toy --method rankgan", small(toy.RIVALS["rankgan"]), "adversarial"),
}


def catgan(*words):
    """What a command prints."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main(list(map(str, words)))
        except SystemExit as end:
            if end.code not in (0, 130):
                raise
    return printed.getvalue()


def record(*words):
    return json.loads(catgan(*words, "--json"))


def write_corpora():
    """The toy corpus, and a raw table of it with repeated rows, addresses and long numbers."""
    corpus = toy.corpus()
    toy.write(corpus, Path("toy"))
    rows = []
    for label, sentences in corpus.train.items():
        texts = [" ".join(tokens[:-1]).capitalize() + "." for tokens in sentences[:70]]
        texts += texts[:15] * 3
        for noun in toy.NOUNS:
            texts.append(f"Ask ann.lee@example.org why the {noun} was {toy.WORDS[label][0]}.")
            texts.append(f"Call 02079460123 about order 4711000815, the {label} {noun}.")
        rows += [(text, label) for text in texts]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("cafe.csv", index=False)
    shutil.copytree(paths.ASSETS / "corpora", "corpora", ignore=shutil.ignore_patterns("*.npz"))


def write_bases():
    narrow = {"hidden_size": 32, "intermediate_size": 48}
    with patch.dict(tiny_base.KINDS["llama"], narrow), patch.dict(tiny_base._SHAPE, hidden_size=16):
        tiny_base.write(Path("bases/tiny-llama"))
        tiny_base.write_reader(Path("bases/tiny-reader"))
    tiny_base.write_t5(Path("bases/tiny-t5"))


def models():
    expected = {}
    for name, (method, changes) in MODELS.items():
        catgan("train", "toy", *method.split(), *toy.flags(changes), "--no-evaluate", "--threads=1")
        Path("home/models", name, "state.safetensors").unlink()
        if find(name).manifest.kind == "generator":
            use = ["sample", name, "--seed", "3"]
        else:
            use = ["transfer", name, "--to", "positive", "toy/test/negative.txt"]
        expected[name] = {
            "evaluation": record("evaluate", name, "toy", "-n", 200, "-t", 0.7, "-t", 1),
            "command": use,
            "output": catgan(*use).splitlines(),
        }
    sentences = [rows[0] for rows in toy.corpus().test.values()] + [["bad", "the", "the"]]
    scores = CatGANTrace(find("toy/catgan")).scores(sentences)
    expected["toy/catgan"]["discriminator"] = {"sentences": sentences, "scores": scores}
    return expected


def train_until(phase, *words):
    """Interrupts training after the phase's second step."""

    class Interrupted(loop.Loop):
        def _save(self):
            super()._save()
            if (state := self.state.phases.get(phase)) and state.steps == 2:
                raise KeyboardInterrupt

    with patch.object(loop, "SAVE_SECONDS", -1), patch("catgan.training.run.Loop", Interrupted):
        assert "Samples at" not in catgan(*words), f"The run has no phase {phase}."


def runs():
    """Each is stopped in `runs/NAME`, beside the weights that it reaches if left alone."""
    expected = {}
    for name, (start, changes, phase) in RUNS.items():
        words = ["train", *start.split(), *toy.flags(changes)]
        words += ["--no-evaluate", "--threads=1", "--device=cpu"]
        train_until(phase, *words, "--out", f"runs/{name}")
        phases = record(*words, "--out", f"whole/{name}")["training"]["phases"]
        files.write_tensors(Path(f"runs/{name}.safetensors"), find(f"whole/{name}").weights())
        expected[name] = {"command": words, "stopped": phase, "phases": phases}
    shutil.rmtree("whole")
    return expected


def jobs():
    """The page's runs on the raw table: one finished, one failed and one stopped."""
    queue, table = Jobs(), Path("cafe.csv")
    changes = small(toy.GENERATOR) | {"likelihood.min_steps": 400, "likelihood.rate": 0.02}
    for ending in ({}, {"likelihood.rate": 1e9}):
        queue.start(table, "mle", toy.flags(changes | ending))
        while queue.running:
            time.sleep(0.1)
    name = queue.start(table, "mle", toy.flags(changes | {"likelihood.checks": 20}))
    while not (queue.folder(name) / "model.json").exists():
        time.sleep(0.01)
    queue.stop()
    return {name: queue.status(name) for name in queue.names()}


def scripted_rater(sessions, study, number, until=None):
    """Gives `until` answers, or a whole round's. Outside an A/B study, one is a skip."""
    rater = raters.Rater(sessions.handle, study, number, participant=f"p{number}", consent=True)
    if not study.pairwise:
        view = rater.ask("begin")
        while raters.author(study, view["item"]).model == CHECK:
            view = rating.rate(rater, view["done"] + 1)[-1]
        rater.answer(view["item"])
    rating.rate(rater, until)
    return rater


def studies():
    questions = [
        {"key": key, "prompt": f"Is it {key}?", "anchors": list("abcde")}
        for key in ("correct", "funny")
    ]
    Path("questions.json").write_text(json.dumps(questions))
    designs = {
        "samples": "toy/mle toy/catgan --real toy -n 2",
        "rewrites": "toy/edit toy/cross-aligned --sources toy -n 2 --hide-results",
        "pairs": "toy/mle toy/catgan --pairwise -n 4",
        "own-questions": "toy/mle toy/catgan -n 2 --questions questions.json --consent 'I agree.' "
        "--completion-code C1PLATFORM --completion-url https://crowd.example/done",
    }
    sessions, expected = Sessions(Registry(Store(Path("home"))), Mirror()), {}
    for name, design in designs.items():
        made = record(
            "study", "create", *shlex.split(design), "--name", name, "--out", f"{name}.json"
        )
        study = sessions.registry.get(made["id"])
        people = [scripted_rater(sessions, study, *plan) for plan in ((0, None), (1, None), (2, 4))]
        if name == "samples":
            scripted_rater(sessions, study, 3)
            catgan("study", "exclude", name, "p3", "--reason", "a pilot")
            scripted_rater(sessions, study, 4)
            catgan("study", "forget", name, "p4")
        if name == "pairs":
            catgan("study", "close", name)
        catgan("study", "export", name, "--out", f"{name}.csv")
        expected[study.id] = {
            "file": f"{name}.json",
            "export": f"{name}.csv",
            "hidden": sessions.registry.state(study).hidden,
            "raters": [{"who": person.who, "view": person.ask("view")} for person in people],
            "rounds": record("study", "raters", name),
            "report": record("study", "report", name),
        }
    write_mirror(sessions.store)
    sessions.store._keeper.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return expected


def write_mirror(store):
    def upload_file(path_or_fileobj, path_in_repo, **_):
        Path("mirror", path_in_repo).parent.mkdir(parents=True, exist_ok=True)
        Path("mirror", path_in_repo).write_bytes(path_or_fileobj)

    mirror = HubMirror(store, "owner/ratings", SimpleNamespace(upload_file=upload_file))
    mirror.ensure_private = lambda: None
    while waiting := store.waiting(mirror.repo, 50):
        mirror.push(waiting)


def experiment():
    sizes = small(toy.RIVALS["seqgan"]) | {"discriminator.filters": "3"}
    grid = Experiment("pinned", "One rival", [Arm("SeqGAN", "toy", "seqgan", sizes)])
    campaign = Campaign([grid], Path("experiment"), Path(), 1, device="cpu")
    for run in campaign.runs:
        start = campaign.folder(run.start) if run.start else None
        work.perform(run, campaign.corpus_of(run), campaign.folder(run), start, "cpu")
        (campaign.folder(run) / "state.safetensors").unlink()
    campaign.save(Path("experiment/results"))
    return sizes


def scored():
    """Saves two systems' samples and one's rewrites, and then removes their files."""
    for name, model, data in (("samples", "toy/catgan", "toy"), ("raw", "cafe/mle", "cafe.csv")):
        Path("mine.txt").write_text(catgan("sample", model, "-n", 50, "-t", 1.3, "--seed", 1))
        catgan("score", "mine.txt", data, "--save", "--name", f"my-{name}")
    rewrites = ""
    for source, target in (("negative", "positive"), ("positive", "negative")):
        rewrites += catgan(
            "transfer", "toy/edit", "--to", target, f"toy/test/{source}.txt", "--json"
        )
    pd.read_json(io.StringIO(rewrites), lines=True)[["source", "text"]].to_csv(
        "mine.csv", index=False
    )
    catgan("score", "mine.csv", "toy", "--save", "--name", "my-rewrites")
    for path in Path().glob("mine.*"):
        path.unlink()


def comparisons():
    scored()
    commands = {
        "compare.json": "compare toy toy/catgan --control toy/mle -n 100 --draws 2",
        "compare-samples.json": "compare toy my-samples --control toy/mle --draws 2",
        "compare-raw.json": "compare cafe.csv my-raw --control cafe/mle --draws 2",
        "compare-rewrites.json": "compare toy my-rewrites --control toy/cross-aligned",
    }
    with patch("catgan.evaluation.equal_diversity.LEVELS", (0.8, 0.6)):
        for file, command in commands.items():
            Path(file).write_text(catgan(*command.split(), "--json"))
    return commands


def augmentation():
    command = "augment cafe.csv -n 5 --model toy/mle --reader pinned/tiny-reader"
    Path("augmented.json").write_text(catgan(*command.split(), "--out", "augmented.csv", "--json"))
    return command


def write_surface():
    parts = (surface.commands, surface.presets, surface.models, surface.routes, surface.library)
    lines = (f'"{part.__name__}": {json.dumps(part())}'.replace('], "', '],\n"') for part in parts)
    Path("surface.json").write_text("{" + ",\n".join(lines) + "}\n")


def pin(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ |= {"CATGAN_HOME": "scratch", "CATGAN_BASES": "bases", "HF_HUB_OFFLINE": "1"}
    write_surface()
    shutil.rmtree("scratch")
    os.environ["CATGAN_HOME"] = "home"
    write_corpora()
    write_bases()
    parts = (models, runs, jobs, studies, experiment, comparisons, augmentation)
    Path("expected.json").write_text(json.dumps({part.__name__: part() for part in parts}))
    for pattern in (".lock", ".*.partial", "*.sqlite-*"):
        for path in Path().rglob(pattern):
            path.unlink(missing_ok=True)


if __name__ == "__main__":
    pin(Path(sys.argv[1]).resolve())
