"""The Your text tab, for the owner only: upload labelled text, then train on it or add to it."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.training.jobs import Jobs
from catgan.ui import controls
from catgan.ui.address import Address
from catgan.ui.scratch import Scratch
from catgan.ui.tabs.augment import Augmenting
from catgan.ui.tabs.runs import Runs
from catgan.ui.tabs.upload import Updates, Upload, reset
from catgan.ui.views import training
from catgan.ui.views.markup import parts

_EVENT = controls.EVENT | {"concurrency_id": "training", "concurrency_limit": 4}
_LEAD = (
    "Upload labelled text, which never leaves this computer, to train a model on it or to have "
    "more rows like it written."
)


def build(catalogue: Catalogue, jobs: Jobs, page: gr.Blocks, tab: gr.Tab) -> None:
    scratch = Scratch(controls.html(parts.lead(_LEAD)).GRADIO_CACHE)
    address = Address("train", tab, lambda link: link.read("run", None, lambda run: run or None))
    upload = Upload(scratch)
    runs = Runs(catalogue, jobs, upload)
    augmenting = Augmenting(upload)

    def on(trigger: Any, handler: Callable[..., Updates], inputs: Any, place: gr.HTML) -> None:
        """Call `handler`, and show its refusal at `place`. A double click counts once."""

        def guarded(*values: Any) -> Updates:
            try:
                return handler(*values)
            except CatGANError as error:
                return {place: training.notice(error.message)}

        once = {"trigger_mode": "once"} if trigger.event_name == "click" else {}
        trigger(guarded, inputs, [*runs.outputs, *augmenting.outputs], **_EVENT | once)

    def opened(name: str | None, file: Any) -> Updates:
        return runs.open(name) | augmenting.show(file)

    def leave(request: gr.Request) -> None:
        scratch.forget(request.session_hash)

    changes = [control.change for control in upload.inputs]
    gr.on(changes, upload.show, upload.inputs, upload.outputs, **_EVENT)
    reset(changes, [runs.form_message, augmenting.message])
    address.keep({"run": runs.run}, passing=["run"])
    on(address.select, opened, [runs.run, upload.file], runs.form_message)
    on(runs.train_button.click, runs.start, runs.inputs, runs.form_message)
    on(runs.timer.tick, runs.progress, runs.run, runs.message)
    on(runs.run.select, runs.show, runs.run, runs.message)
    actions = (runs.stop, runs.resume, runs.ask_to_remove, runs.remove)
    for button, action in zip([*runs.buttons, runs.confirm], actions, strict=True):
        on(button.click, action, runs.run, runs.message)
    on(augmenting.start_button.click, augmenting.start, augmenting.inputs, augmenting.message)
    on(augmenting.stop_button.click, augmenting.stop, upload.file, augmenting.message)
    for trigger in (augmenting.timer.tick, upload.file.change):
        on(trigger, augmenting.show, upload.file, augmenting.message)
    page.unload(leave)
