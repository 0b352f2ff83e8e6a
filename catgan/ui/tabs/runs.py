"""The Your text tab's runs: starting one, and watching, stopping, resuming or removing it."""

import json
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, Message, Option, number, one_of
from catgan.methods import registry
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import MANIFEST, Checkpoint, read_log
from catgan.training.jobs import Jobs
from catgan.training.process import inspect
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER
from catgan.ui.tabs.upload import Updates, Upload
from catgan.ui.views import training
from catgan.ui.views.markup import parts
from catgan.ui.views.options import LABELS

MAX_MINUTES = 600


class Runs:
    """The form that starts a run, and the panel that shows one run of the model folder."""

    def __init__(self, catalogue: Catalogue, jobs: Jobs, upload: Upload) -> None:
        self.catalogue, self.jobs, self.upload = catalogue, jobs, upload
        with gr.Row():
            methods = [(label, method) for method, label in registry.menu().items()]
            self.method = controls.dropdown(LABELS["method"], methods, "catgan")
            self.origin = controls.dropdown(LABELS["from"], self._origins(), "")
            minutes = gr.Number(5, label=LABELS["minutes"], min_width=140)
        self.form_message = controls.html(elem_id="train-refusal")
        self.train_button = gr.Button("Train", variant="primary")
        self.inputs = [self.method, self.origin, minutes, *upload.inputs]
        fine_tuning = [name for name, entry in registry.entries().items() if entry.fine_tunes]
        tunes = f"{json.dumps(fine_tuning)}.includes(method)"
        update = f"{{__type__: 'update', interactive: {tunes}, value: {tunes} ? origin : ''}}"
        script = f"(method, origin) => ({update})"
        self.method.change(None, [self.method, self.origin], self.origin, js=script, **IN_BROWSER)

        with gr.Column(visible=False) as self.panel:
            controls.heading("Your runs")
            self.run = controls.dropdown("Run", [], None)
            with gr.Row():
                self.buttons = [gr.Button(t, min_width=90) for t in ("Stop", "Resume", "Remove")]
                hidden: dict[str, Any] = {"visible": False, "min_width": 150}
                self.confirm = gr.Button("Delete it for good", variant="stop", **hidden)
                self.download = gr.DownloadButton("Download the model", **hidden)
            self.message = controls.html(elem_id="run-refusal")
            self.status = controls.html(elem_id="run-status")
            with gr.Row():
                self.plots = [controls.plot("train-loss-plot"), controls.plot("train-quality-plot")]
            self.samples = controls.html(elem_id="run-samples")
        self.timer = gr.Timer(2, active=False)
        self.outputs: list[Any] = [self.origin, self.form_message, self.panel, self.run]
        self.outputs += [*self.buttons, self.confirm, self.download, self.message, self.status]
        self.outputs += [*self.plots, self.samples, self.timer]

    def _origins(self) -> list[tuple[str, str]]:
        """The menu of models to fine-tune. Only the relational memory can be."""
        models = self.catalogue.checkpoints.items()
        names = [name for name, c in models if c.manifest.architecture == "relational-memory"]
        return [("Nothing", ""), *((name, name) for name in names)]

    def start(self, method: str, origin: str, minutes: float, *upload_values: Any) -> Updates:
        """Start a run from the values of `inputs`. What is sure to fail is refused first."""
        file, reading = self.upload.read(*upload_values)
        method = one_of("method", method, registry.menu())
        minutes = number(f"“{LABELS['minutes']}”", minutes, 0.1, MAX_MINUTES)
        flags = [*reading.flags(), f"--minutes={minutes:g}"]
        if origin:
            origin = one_of("model", origin, [name for _, name in self._origins()])
            flags.append(f"--from={self.catalogue.checkpoints[origin].folder}")
        record = inspect(file, reading)
        if "error" in record:
            raise CatGANError(Message.from_json(record["error_parts"]))
        if method in registry.names_in("transfer") and (count := len(record["categories"])) != 2:
            fact = f"Transfer needs exactly two categories, and this text has {count}."
            raise CatGANError(f"{fact} Choose another ", Option("method"), ".")
        name = self.jobs.start(file, method, flags)
        started = parts.note(f"Started {name}. Follow it under “Your runs”, below.")
        return {self.form_message: started, **self.open(name)}

    def open(self, name: str | None = None) -> Updates:
        """Fill the menus, and show the named run, or else the running or the newest one."""
        names = self.jobs.names()
        updates: Updates = {
            self.origin: gr.update(choices=self._origins()),
            self.panel: gr.update(visible=bool(names)),
        }
        if not names:
            return updates | {self.timer: gr.Timer(active=False)}
        name = name if name and name in names else self.jobs.running or names[0]
        return updates | {self.run: gr.update(choices=names, value=name)} | self.show(name)

    def show(self, name: str) -> Updates:
        """Show the run's progress, and clear the previous message."""
        return {**self.progress(name), self.message: "", self.confirm: gr.update(visible=False)}

    def progress(self, name: str) -> Updates:
        folder = self.jobs.folder(name)
        busy = bool(self.jobs.running)  # Read first, so that a run's end is always shown.
        state, detail = self.jobs.status(name)
        running, resumable = state == "running", state in ("stopped", "failed")
        log, link, archive = read_log(folder), "", None
        if not running and (folder / MANIFEST).exists():
            self.catalogue.refresh()
            manifest = Checkpoint.open(folder).manifest
            link = training.link_to_model(self.catalogue.name_of(folder), manifest.kind)
            archive = self.upload.scratch.archive(name, folder)
            resumable |= [*manifest.training["phases"].values()][-1]["ended"] == "out of time"
        enabled = zip(self.buttons, (running, resumable, not running), strict=True)
        return {
            self.status: training.status(state, detail) + link,
            **dict(zip(self.plots, training.curves(log), strict=True)),
            self.samples: training.samples(folder, log),
            **{button: gr.update(interactive=is_enabled) for button, is_enabled in enabled},
            self.download: gr.update(value=archive, visible=bool(archive)),
            self.timer: gr.Timer(active=busy),
        }

    def stop(self, name: str) -> Updates:
        if self.jobs.running == name:
            self.jobs.stop()
        return self.show(name)

    def resume(self, name: str) -> Updates:
        self.jobs.resume(name)
        return self.show(name)

    def ask_to_remove(self, name: str) -> Updates:
        question = f"This deletes all of {self.jobs.folder(name)}, with the model and its text."
        return {self.confirm: gr.update(visible=True), self.message: parts.notice(question)}

    def remove(self, name: str) -> Updates:
        self.jobs.remove(name)
        self.upload.scratch.discard_archive(name)
        self.catalogue.refresh()
        return {self.form_message: "", **self.open()}
