"""The Train tab's other use for an upload: more sentences like it, with no training."""

import threading
from typing import Any

import gradio as gr

from catgan.augmenting.job import AugmentJob
from catgan.errors import CatGANError, whole_number
from catgan.ui import controls
from catgan.ui.tabs.upload import Updates, Upload
from catgan.ui.views import augmented, markup

MAX_EACH = 500
_LABEL = "New sentences a category"


class Augmenting:
    """One job runs at a time. The latest outlasts a reload of the page."""

    def __init__(self, upload: Upload) -> None:
        self.upload, self._lock = upload, threading.Lock()
        self.job: AugmentJob | None = None
        controls.html(
            markup.heading(
                "Or write more rows like yours",
                "A pretrained model continues your examples, copies and doubtful labels are "
                "dropped, and a simple classifier tests whether the rest are of use. It needs "
                "five or more English rows a category, and takes a few minutes.",
            )
        )
        with gr.Row(equal_height=True):
            self.inputs = [gr.Number(100, label=_LABEL, min_width=140), *upload.inputs]
            self.start_button = gr.Button("Write more rows", min_width=140)
            self.stop_button = gr.Button("Stop writing", visible=False, min_width=140)
        self.message = controls.html(elem_id="augment-refusal")
        self.status = controls.html(elem_id="augmented")
        self.timer = gr.Timer(1.5, active=False)
        self.outputs = [self.start_button, self.stop_button, self.message, self.status, self.timer]

    def start(self, count: object, file: Any, *options: Any) -> Updates:
        path, reading = self.upload.read(file, *options)
        count = whole_number(f"“{_LABEL}”", count, 1, MAX_EACH)
        with self._lock:
            if self.job and self.job.record is None:
                raise CatGANError("New rows are still being written. Stop that, or let it finish.")
            self.job = AugmentJob(path, [*reading.flags(), f"--count={count}"])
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
            status = markup.note(f"From {job.upload.name}:") + augmented.status(job)
        return {
            self.status: status,
            self.start_button: gr.update(visible=not busy),
            self.stop_button: gr.update(visible=busy),
            self.timer: gr.Timer(active=busy),
        }
