"""The Train tab's other use for an upload: more sentences like it, with no training."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from catgan.augmenting.job import AugmentJob
from catgan.errors import CatGANError, whole_number
from catgan.ui import controls
from catgan.ui.views import augmented, markup

MAX_EACH = 500
_LABEL = "New sentences a category"


class Augmenting:
    """One job runs at a time, and the latest is shown to whoever opens the tab."""

    def __init__(self) -> None:
        self.job: AugmentJob | None = None
        self._lock = threading.Lock()
        controls.html(
            markup.heading(
                "Or write more rows like yours",
                "A pretrained model continues your examples, copies and doubtful labels are "
                "dropped, and a simple classifier tests whether the rest are of use. It needs "
                "five or more English rows a category, and takes a few minutes.",
            )
        )
        with gr.Row(equal_height=True):
            self.count = gr.Number(100, label=_LABEL, min_width=140)
            self.go = gr.Button("Write more rows", min_width=140)
            self.stop = gr.Button("Stop writing", visible=False, min_width=140)
        self.refusal = controls.html(elem_id="augment-refusal")
        self.status = controls.html(elem_id="augmented")
        self.timer = gr.Timer(1.5, active=False)
        self.outputs = [self.go, self.stop, self.refusal, self.status, self.timer]

    def start(self, file: Path | None, flags: Sequence[str], count: object) -> dict[Any, Any]:
        if not file:
            raise CatGANError("Upload a file first.")
        each = whole_number(f"“{_LABEL}”", count, 1, MAX_EACH)
        with self._lock:
            if self.job and not self.job.record:
                raise CatGANError("New rows are still being written. Stop that, or let it finish.")
            self.job = AugmentJob(file, [*flags, f"--count={each}"])
        return {**self.show(), self.refusal: ""}

    def halt(self) -> dict[Any, Any]:
        if self.job:
            self.job.stop()
        return {**self.show(), self.refusal: ""}

    def show(self) -> dict[Any, Any]:
        job = self.job
        busy = bool(job and not job.record)  # Read first, so that the end is always shown.
        return {
            self.status: augmented.status(job) if job else "",
            self.go: gr.update(visible=not busy),
            self.stop: gr.update(visible=busy),
            self.timer: gr.Timer(active=busy),
        }
