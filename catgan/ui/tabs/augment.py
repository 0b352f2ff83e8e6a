"""The other use for an upload: more rows like it, filtered and tested, with no training."""

import threading
from typing import Any

import gradio as gr

from catgan.augmenting.job import AugmentJob
from catgan.errors import CatGANError, whole_number
from catgan.ui import controls
from catgan.ui.tabs.upload import Updates, Upload
from catgan.ui.views import augmented
from catgan.ui.views.markup import parts

MAX_EACH = 500
_LABEL, _WRITE = "New sentences a category", "Write more rows"
_FILES = {
    "candidates": "Synthetic rows to filter, in place of writing any",
    "test": "Real rows to test on",
}


class Augmenting:
    """One job runs at a time. The latest outlasts a reload of the page."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self._lock = upload, threading.Lock()
        self.job: AugmentJob | None = None
        controls.heading(
            "Or get more rows, and test them",
            "A pretrained model continues your examples, or you bring synthetic rows. Copies "
            "and doubtful labels are dropped, and two classifiers test the rest. It needs "
            "five or more English rows a category, and takes a few minutes.",
        )
        with gr.Accordion("Bring synthetic rows or a test file", open=False), gr.Row():
            files = [
                gr.File(label=label, height=160, min_width=300, elem_id=f"augment-{option}")
                for option, label in _FILES.items()
            ]
        with gr.Row(equal_height=True):
            count = gr.Number(100, label=_LABEL, min_width=140)
            top_up = gr.Checkbox(label="Only top up each category to that size", min_width=140)
            self.start_button = gr.Button(_WRITE, min_width=140)
            self.stop_button = gr.Button(visible=False, min_width=140)
        self.inputs = [count, top_up, *files, *upload.inputs]
        self.message = controls.html(elem_id="augment-refusal")
        self.status = controls.html(elem_id="augmented")
        self.timer = gr.Timer(1.5, active=False)
        self.outputs = [self.start_button, self.stop_button, self.message, self.status, self.timer]
        changes = [file.change for file in files]
        gr.on(changes, self._note_files, files, self.start_button, **controls.EVENT)

    def _note_files(self, request: gr.Request, candidates: Any, test: Any) -> str:
        """Delete the uploads that these replace. Returns the label of the start button."""
        for option, file in zip(_FILES, (candidates, test), strict=True):
            self.upload.scratch.replace(request.session_hash, file, option)
        return "Filter and test them" if candidates else _WRITE

    def start(
        self, count: object, top_up: bool, candidates: Any, test: Any, file: Any, *options: Any
    ) -> Updates:
        path, reading = self.upload.read(file, *options)
        count = whole_number(f"“{_LABEL}”", count, 1, MAX_EACH)
        flags = [*reading.flags(), f"--top-up={count}" if top_up else f"--count={count}"]
        uploads = zip(_FILES, (candidates, test), strict=True)
        files = {option: self.upload.scratch.uploaded(value) for option, value in uploads if value}
        with self._lock:
            if self.job and self.job.record is None:
                raise CatGANError("The last job is still running. Stop it, or let it finish.")
            self.job = AugmentJob(path, flags, files)
        return {**self.show(file), self.message: ""}

    def stop(self, file: Any) -> Updates:
        if self.job:
            self.job.stop()
        return {**self.show(file), self.message: ""}

    def show(self, file: Any) -> Updates:
        """Show the latest job by its file's name. Once it has ended, another upload hides it."""
        job, status = self.job, ""
        busy = bool(job and job.record is None)  # Read first, so that the end is always shown.
        if job and (busy or not file or self.upload.scratch.uploaded(file) == job.upload):
            names = ", ".join(path.name for path in (job.upload, *job.files.values()))
            status = parts.note(f"From {names}:") + augmented.status(job)
        stop_label = "Stop testing" if job and "candidates" in job.files else "Stop writing"
        return {
            self.status: status,
            self.start_button: gr.update(visible=not busy),
            self.stop_button: gr.update(value=stop_label, visible=busy),
            self.timer: gr.Timer(active=busy),
        }
