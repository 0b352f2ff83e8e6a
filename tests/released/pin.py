"""Pins a release: in a checkout of it, run `python -m tests.released.pin tests/released/COMMIT`.

It stores something small in every format, with what that release read back from it. The ratings
are a script's, of made-up systems.
"""

import io
import json
import os
import shutil
import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from catgan.cli import main
from catgan.experiments import work
from catgan.experiments.grid import Arm, Experiment
from catgan.experiments.runner import Campaign
from catgan.study.mirror import HubMirror, Mirror
from catgan.study.registry import Registry
from catgan.study.sessions import Sessions
from catgan.study.store import Store
from catgan.training import loop
from catgan.training.jobs import Jobs
from catgan.ui import page
from tests import raters, toy
from tests.released import surface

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


def small(changes, **more):
    return {key: _SMALLER.get(key.split(".")[-1], value) for key, value in changes.items()} | more


RELGAN = small(toy.RIVALS["relgan"]) | {"discriminator.representation_size": 2}
CONTROL = small(toy.CONTROL) | {"control.rate": 2e-4}
RUNS = [
    ("mle", "compact", small(toy.GENERATOR), "likelihood"),
    ("catgan", "compact", small(toy.ADVERSARIAL), "discriminator"),
    ("catgan", "compact", small(toy.ADVERSARIAL), "evolution"),
    ("catgan", "fluent", small(toy.FLUENT), "evolution"),
    ("relgan", "compact", RELGAN, "adversarial"),
    *((m, "compact", small(toy.RIVALS[m]), "adversarial") for m in ("sentigan", "csgan")),
    ("leakgan", "compact", small(toy.RIVALS["leakgan"]), "likelihood"),
    ("vae", "compact", small(toy.AUTOENCODER), "reconstruction"),
    ("aligned", "compact", small(toy.ALIGNMENT), "alignment"),
    ("cross-aligned", "compact", small(toy.ALIGNMENT, filters=3), "cross-alignment"),
    ("controlled", "compact", CONTROL, "classifier"),
    ("controlled", "compact", CONTROL, "control"),
    ("edit", "compact", small(toy.EDIT), "filling"),
    ("parallel", "compact", small(toy.AUTOENCODER), "translation"),
]


def catgan(*words):
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main(list(map(str, words)))
        except SystemExit as end:
            if end.code not in (0, 130):
                raise
    return printed.getvalue()


def stopping_in(phase):
    """Interrupts training after the phase's second step."""
    save = loop.Loop._save

    def stop(self):
        save(self)
        if (at := self.state.phases.get(phase)) and at.steps == 2:
            raise KeyboardInterrupt

    return patch.multiple(loop, SAVE_SECONDS=-1, Loop=type("Loop", (loop.Loop,), {"_save": stop}))


def stopped(phase, *words):
    with stopping_in(phase), patch("catgan.training.run.Loop", loop.Loop):
        catgan(*words)


def runs():
    found = {}
    for method, preset, changes, phase in RUNS:
        name = "-".join(dict.fromkeys([method, preset, phase])).replace("-compact", "")
        data = "cipher:toy,rate=60" if method == "parallel" else "toy"
        words = ["train", data, "--method", method, "--preset", preset, *toy.flags(changes)]
        words += ["--no-evaluate", "--threads=1", "--device=cpu"]
        stopped(phase, *words, "--out", f"runs/{name}")
        whole = json.loads(catgan(*words, "--out", f"whole/{name}", "--json"))
        shutil.copy(f"whole/{name}/weights.safetensors", f"runs/{name}.safetensors")
        found[name] = {"command": words, "stopped": phase, "phases": whole["training"]["phases"]}
    shutil.rmtree("whole")
    return found


def models():
    sizes = {
        "mle": ("mle", "compact", toy.GENERATOR),
        "catgan": ("catgan", "fluent", toy.FLUENT),
        "cross-aligned": ("cross-aligned", "compact", toy.ALIGNMENT),
    }
    found = {}
    for name, (method, preset, changes) in sizes.items():
        catgan("train", "toy", "--method", method, "--preset", preset, *toy.flags(changes),
               "--no-evaluate", "--threads=1")  # fmt: skip
        Path(f"home/models/toy/{name}/state.safetensors").unlink()
        evaluated = catgan(
            "evaluate", f"toy/{name}", "toy", "-n", 200, "-t", 0.7, "-t", 1, "--json"
        )
        use = ("sample", f"toy/{name}", "--seed", 3)
        if name == "cross-aligned":
            use = ("transfer", f"toy/{name}", "--to", "positive", "toy/test/negative.txt")
        found[f"toy/{name}"] = {
            "evaluation": json.loads(evaluated),
            "command": list(map(str, use)),
            "output": catgan(*use).splitlines(),
        }
    return found


def job():
    rows = (f"{' '.join(r)},{name}\n" for name, own in toy.corpus().train.items() for r in own)
    Path("cafe.csv").write_text("text,label\n" + "".join(rows))
    jobs, longer = Jobs(), small(toy.GENERATOR) | {"likelihood.min_steps": 400}
    name = jobs.start(Path("cafe.csv"), "mle", toy.flags(longer | {"likelihood.checks": 20}))
    while not (jobs.folder(name) / "model.json").exists():
        time.sleep(0.01)
    jobs.stop()
    Path("cafe.csv").unlink()
    return {"name": name, "status": jobs.status(name)[0]}


def study():
    with patch("catgan.paths.ASSETS", Path("nowhere")):  # The shipped studies are large.
        desk = Sessions(Registry(Store(Path("home"))), Mirror())
        made = raters.study()
        desk.registry.add(made)
        Path("study.json").write_text(json.dumps(made.as_json()))
        people = [raters.Rater(desk.handle, made, n, participant=f"script-{n}") for n in range(4)]
        for person, strong in zip(people, (5, 4, 1), strict=False):
            person.round(raters.SCORES | {"strong-system": strong, "attention check": 6 - strong})
        view = people[3].ask("begin")
        for scores in ([4], [2], [], [5]):
            view = people[3].answer(view["item"], *scores)
        people[3].answer(view["previous"], 3)
        desk.registry.set_state(made, hide_results=True)
        found = {
            "id": made.id,
            "raters": [{"who": person.who, "view": person.ask("view")} for person in people],
            "report": json.loads(catgan("study", "report", made.id, "--json")),
        }
        catgan("study", "export", made.id, "--out", "export.csv")

    def upload_file(path_or_fileobj, path_in_repo, **_):
        Path("mirror", path_in_repo).parent.mkdir(parents=True, exist_ok=True)
        Path("mirror", path_in_repo).write_bytes(path_or_fileobj)

    api = SimpleNamespace(upload_file=upload_file)
    mirror = HubMirror(desk.store, "owner/ratings", api)
    mirror.ensure_private = lambda: None
    while waiting := desk.store.waiting(mirror.repo, 50):
        mirror.push(waiting)
    desk.store._keeper.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return found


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


def comparison():
    with patch("catgan.evaluation.equal_diversity.LEVELS", (0.8, 0.6)):
        words = ("toy", "toy/catgan", "--control", "toy/mle", "-n", 100, "--draws", 2, "--json")
        Path("compare.json").write_text(catgan("compare", *words))


def pin(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    os.environ["CATGAN_HOME"] = "scratch"
    served = page.build()
    page.start(served, "127.0.0.1")
    parts = {f.__name__: f() for f in (surface.commands, surface.presets, surface.models)}
    parts |= {"routes": surface.routes(served), "names": surface.names()}
    served.close()
    shutil.rmtree("scratch")
    lines = (
        f'"{part}": {json.dumps(found)}'.replace('], "', '],\n"') for part, found in parts.items()
    )
    Path("surface.json").write_text("{" + ",\n".join(lines) + "}\n")
    os.environ["CATGAN_HOME"] = "home"
    toy.write(toy.corpus(), Path("toy"))
    expected = {make.__name__: make() for make in (runs, models, job, study, experiment)}
    comparison()
    Path("expected.json").write_text(json.dumps(expected))
    for pattern in (".lock", ".*.partial", "*.sqlite-*"):
        for path in Path().rglob(pattern):
            with suppress(FileNotFoundError):
                path.unlink()


if __name__ == "__main__":
    pin(Path(sys.argv[1]).resolve())
