"""The Train tab: upload labelled text, see what training would see, and watch it train."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from catgan.data.reading import ENCODING, MAX_FILE_BYTES, TABLE_SUFFIXES
from catgan.errors import CatGANError, number, one_of
from catgan.models.catalogue import Catalogue
from catgan.models.store.checkpoint import MANIFEST, Checkpoint, read_log
from catgan.training.jobs import Jobs, inspect
from catgan.ui import controls
from catgan.ui.access import Access
from catgan.ui.views import markup, training
from catgan.ui.views.labels import model_label

MAX_MINUTES = 600
_AUTO, _NO_LABELS = "", " "
_ENCODINGS = {
    "UTF-8": ENCODING,
    "UTF-16": "utf-16",
    "Windows Western": "cp1252",
    "Chinese GB": "gb18030",
}
_RIVALS = ("sentigan", "csgan", "seqgan", "rankgan", "leakgan", "relgan")
_METHODS = {
    "catgan": "CatGAN",
    "mle": "Likelihood only (faster)",
    **{method: model_label(method) for method in _RIVALS},
    "edit": "Transfer by editing (two categories)",
    "cross-aligned": "Cross-aligned transfer (two categories)",
    "controlled": "Controlled generation (two categories)",
}
# Gradio must read the upload itself: that is what confines its path to the upload folder.
_EVENT = controls.EVENT | {"concurrency_id": "training", "concurrency_limit": 4}
_WITH_FILE = _EVENT | {"preprocess": True}


def _flags(text: str, label: str, encoding: str) -> list[str]:
    flags = [f"--text-column={text}"] if text else []
    if label:
        flags.append("--no-labels" if label == _NO_LABELS else f"--label-column={label}")
    return flags + [f"--encoding={encoding}"] * (encoding != ENCODING)


def _column_choices(columns: list[str]) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    named = [("Find it", _AUTO), *((column, column) for column in columns)]
    return named, [*named, ("No labels", _NO_LABELS)]


def build(catalogue: Catalogue, jobs: Jobs, access: Access, tab: gr.Tab) -> None:
    controls.html(
        markup.lead(
            "Train a model on your own labelled text, watch it learn, "
            "and then use it in the other tabs. Nothing leaves this computer."
        )
    )
    message = controls.html(elem_id="train-message")
    with gr.Column(visible=False) as form:
        file = gr.File(
            label=f"A labelled table or a .txt file, up to {MAX_FILE_BYTES >> 20} MB",
            file_types=[*TABLE_SUFFIXES, ".txt"],
            height=160,
        )
        with gr.Row():
            texts, labels = _column_choices([])
            text = controls.dropdown("Text column", texts, _AUTO)
            label = controls.dropdown("Label column", labels, _AUTO)
            encoding = controls.dropdown("Encoding", list(_ENCODINGS.items()), ENCODING)
        inspection = controls.html(elem_id="inspection")
        with gr.Row():
            method = controls.dropdown("Method", [(v, k) for k, v in _METHODS.items()], "catgan")
            starts = [("Nothing", _AUTO), *((name, name) for name in catalogue.names())]
            start = controls.dropdown("Fine-tune from", starts, _AUTO)
            minutes = gr.Number(5, label="Minutes, at most", min_width=140)
        go = gr.Button("Train", variant="primary")
    with gr.Column(visible=False) as watching:
        controls.html(markup.heading("Your runs"))
        with gr.Row(equal_height=True):
            run = controls.dropdown("Run", [], None)
            stop, resume = gr.Button("Stop", min_width=90), gr.Button("Resume", min_width=90)
            download = gr.DownloadButton("Download the model", visible=False, min_width=150)
        status = controls.html(elem_id="run-status")
        with gr.Row():
            plots = [controls.plot("train-loss-plot"), controls.plot("train-quality-plot")]
        samples = controls.html(elem_id="run-samples")
    timer = gr.Timer(2, active=False)
    archives = tempfile.TemporaryDirectory()

    def opened() -> dict[Any, Any]:
        return {form: gr.update(visible=True), **offer(jobs.running)}

    def offer(chosen: str | None) -> dict[Any, Any]:
        names = jobs.names()
        if not names:
            return {}
        chosen = chosen or names[0]
        choices = gr.update(choices=names, value=chosen)
        return {watching: gr.update(visible=True), run: choices, **watch(chosen)}

    def watch(name: str) -> dict[Any, Any]:
        folder = jobs.folder(name)
        state, detail = jobs.status(name)
        log, ready = read_log(folder), state != "running" and (folder / MANIFEST).exists()
        use, archive = "", None
        if ready:
            catalogue.refresh()
            use = str(markup.macros("train").use(catalogue.name_of(folder)))
            with tempfile.TemporaryDirectory() as copy:
                Checkpoint.open(folder).copy(Path(copy))
                base = Path(archives.name) / name.replace("/", "-")
                archive = shutil.make_archive(str(base), "zip", copy)
        return {
            status: training.status(state, detail) + use,
            **dict(zip(plots, training.curves(log), strict=True)),
            samples: training.samples(folder, log),
            stop: gr.update(interactive=state == "running"),
            resume: gr.update(interactive=state != "running"),
            download: gr.update(value=archive, visible=ready),
            timer: gr.Timer(active=state == "running"),
        }

    def look(path: str | None, *chosen: str) -> dict[Any, Any]:
        """Leaves the pickers alone, so that a slow reply cannot undo a later choice."""
        if not path:
            return {inspection: ""}
        return {inspection: training.inspection(inspect(Path(path), _flags(*chosen)))}

    def read_anew(path: str | None, chosen_encoding: str) -> dict[Any, Any]:
        found = inspect(Path(path), _flags(_AUTO, _AUTO, chosen_encoding)) if path else {}
        texts, labels = _column_choices(found.get("columns", {}).get("all") or [])
        return {
            text: gr.update(choices=texts, value=_AUTO),
            label: gr.update(choices=labels, value=_AUTO),
            inspection: training.inspection(found) if path else "",
        }

    def begin(path: str | None, how: str, origin: str, time: float, *chosen: str) -> dict[Any, Any]:
        if not path:
            raise CatGANError("Upload a file first.")
        flags = [*_flags(*chosen), f"--minutes={number('Minutes', time, 0.1, MAX_MINUTES):g}"]
        if origin:
            found = catalogue.checkpoints[one_of("model", origin, catalogue.names())]
            flags.append(f"--from={found.folder}")
        return offer(jobs.start(Path(path), one_of("method", how, _METHODS), flags))

    def halt(name: str) -> dict[Any, Any]:
        jobs.stop()
        return watch(name)

    def go_on(name: str) -> dict[Any, Any]:
        jobs.resume(name)
        return watch(name)

    outputs: list[Any] = [message, form, text, label, inspection, watching, run, stop, resume]
    outputs += [download, status, *plots, samples, timer]

    def on(triggers: list[Any], handler: Callable[..., dict[Any, Any]], inputs: list[Any]) -> None:
        def guarded(request: gr.Request, *values: Any) -> dict[Any, Any]:
            try:
                access.check(request)
                return {message: "", **handler(*values)}
            except CatGANError as error:
                return {message: markup.notice(str(error))}

        gr.on(triggers, guarded, inputs, outputs, **(_WITH_FILE if file in inputs else _EVENT))

    reading = [text, label, encoding]
    on([tab.select], opened, [])
    on([file.upload, file.clear, encoding.change], read_anew, [file, encoding])
    on([text.input, label.input], look, [file, *reading])
    on([go.click], begin, [file, method, start, minutes, *reading])
    on([timer.tick, run.input], watch, [run])
    on([stop.click], halt, [run])
    on([resume.click], go_on, [run])
