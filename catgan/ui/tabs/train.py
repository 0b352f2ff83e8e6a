"""The Train tab: upload labelled text, see what training would see, and watch it train."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.context import get_blocks_context

from catgan.data.reading import MAX_FILE_BYTES, MAX_LENGTH, MAX_ROWS
from catgan.errors import CatGANError, number, one_of, whole_number
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import MANIFEST, Checkpoint, read_log
from catgan.training.jobs import Jobs, inspect
from catgan.ui import controls
from catgan.ui.access import Access
from catgan.ui.address import Address
from catgan.ui.scratch import Scratch
from catgan.ui.tabs.augment import Augmenting
from catgan.ui.views import markup, training
from catgan.ui.views.labels import RIVALS, model_label
from catgan.ui.views.options import CHOICES, LABELS, NO_LABELS, PRETRAINED, in_page_words

MAX_MINUTES = 600
_AUTO, _NO_LABELS = "", " "
_TRANSFER = {
    "rewrite": "Transfer, pretrained (two categories)",
    "edit": "Transfer by editing (two categories)",
    "cross-aligned": "Cross-aligned transfer (two categories)",
    "controlled": "Controlled generation (two categories)",
}
_METHODS = {
    "catgan": "CatGAN",
    "mle-lm": PRETRAINED,
    "mle": "Likelihood only (faster)",
    **{method: model_label(method) for method in RIVALS},
    **_TRANSFER,
}
_FINE_TUNING = ("catgan", "mle", "relgan")
_COLUMNS = ("text-column", "label-column")
_SWITCHES = ("no-header", "skip-bad-rows", "no-hold-out")
_NUMBERS = {
    "header-row": (1, 200),
    "min-rows": (0, MAX_ROWS),
    "max-rows": (1, MAX_ROWS),
    "max-length": (2, MAX_LENGTH),
}
_FIRST_ROW = (*_COLUMNS, "encoding", "no-header")
_FOLDED_ROWS = (
    ("separator", "quoting", "header-row", "skip-bad-rows"),
    ("min-rows", "max-rows", "max-length", "no-hold-out"),
    ("sheet", "file-names"),
)
_CHANGE_COLUMNS = ("no-header", "header-row", "separator", "sheet")
_EVENT = controls.EVENT | {"concurrency_id": "training", "concurrency_limit": 4}
_CLICK = _EVENT | {"trigger_mode": "once"}
_IN_BROWSER: dict[str, Any] = {"fn": None, "api_visibility": "private"}

Updates = dict[Any, Any]


class _Mistake(CatGANError):
    """A refusal of one option's value."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


def _checked(option: str, check: Callable[..., Any], value: object, *limits: object) -> Any:
    try:
        return check(f"“{LABELS[option]}”", value, *limits)
    except CatGANError as error:
        raise _Mistake(option, str(error)) from None


def _flags(values: Mapping[str, Any]) -> tuple[str, ...]:
    flags = []
    for option, value in values.items():
        if not value:
            continue
        if option in _NUMBERS:
            digits = re.sub(r"[\s,]", "", str(value))[:20]
            typed = int(digits) if digits.isdecimal() else digits
            value = _checked(option, whole_number, typed, *_NUMBERS[option])
        if option in _SWITCHES:
            flags.append(f"--{option}")
        elif (option, value) == ("label-column", _NO_LABELS):
            flags.append("--no-labels")
        elif value != next(iter(CHOICES.get(option, ())), None):
            flags.append(f"--{option}={value}")
    return tuple(flags)


def _column_choices(option: str, columns: Iterable[str]) -> list[tuple[str, str]]:
    named = [(column[:60], column) for column in dict.fromkeys(columns) if column.strip()]
    return [("Find it", _AUTO), *named, *[(NO_LABELS, _NO_LABELS)] * (option == "label-column")]


def _control(option: str) -> Any:
    label = LABELS[option]
    if option in _COLUMNS:
        return controls.dropdown(label, _column_choices(option, []), _AUTO)
    if option in CHOICES:
        choices = [(name, value) for value, name in CHOICES[option].items()]
        return controls.dropdown(label, choices, choices[0][1])
    if option in _SWITCHES:
        return gr.Checkbox(label=label, min_width=140)
    usual = {"min-rows": "1", "max-rows": "All", "max-length": "60 words", "sheet": "The first"}
    return gr.Textbox(
        "", label=label, placeholder=usual.get(option, "Find it"), max_lines=1, min_width=140
    )


@lru_cache(16)
def _inspected(file: Path, flags: Sequence[str]) -> dict[str, Any]:
    """Gradio names an upload's folder by its content, so the path is a sound key."""
    return inspect(file, flags)


class _Form:
    """The upload and its options. Each row of controls has a place for messages right below it."""

    def __init__(self, catalogue: Catalogue, scratch: Scratch) -> None:
        self.catalogue, self.scratch = catalogue, scratch
        self.options: dict[str, Any] = {}
        self.places: dict[str | None, gr.HTML] = {}
        self.file = gr.File(
            label=f"A table, a text file or a zip of them, up to {MAX_FILE_BYTES >> 20} MB",
            height=160,
        )
        self.places[None] = controls.html(elem_id="file-message")
        with gr.Column(elem_id="inspection"):
            self._row(_FIRST_ROW)
            with gr.Accordion("More ways to read it", open=False) as self.more:
                for row in _FOLDED_ROWS:
                    self._row(row)
            self.inspection = controls.html(elem_id="rows-read")
        with gr.Row():
            methods = [(label, method) for method, label in _METHODS.items()]
            self.method = controls.dropdown(LABELS["method"], methods, "catgan")
            self.start = controls.dropdown(LABELS["from"], self.starts(), _AUTO)
            self.minutes = gr.Number(5, label=LABELS["minutes"], min_width=140)
        self.refusal = controls.html(elem_id="train-refusal")
        self.go = gr.Button("Train", variant="primary")
        self.inputs = [self.file, *self.options.values()]
        self.messages = list(dict.fromkeys(self.places.values()))

    def _row(self, options: Sequence[str]) -> None:
        with gr.Row(equal_height=True):
            self.options |= {option: _control(option) for option in options}
        self.places |= dict.fromkeys(options, controls.html(elem_id=f"{options[0]}-message"))

    def starts(self) -> list[tuple[str, str]]:
        """Only the relational memory can be fine-tuned."""
        known = self.catalogue.checkpoints
        names = [n for n in known if known[n].manifest.architecture == "relational-memory"]
        return [("Nothing", _AUTO), *((name, name) for name in names)]

    def read(
        self, request: gr.Request, upload: Any, *values: Any
    ) -> tuple[Path | None, tuple[str, ...]]:
        file = self.scratch.upload(request.session_hash, upload["path"] if upload else None)
        return file, _flags(dict(zip(self.options, values, strict=True)))

    def placed(self, messages: Iterable[tuple[str | None, str]]) -> Updates:
        """Each message below the control that it names. One that is folded away is unfolded."""
        texts = defaultdict[gr.HTML, str](str)
        folded = {option for row in _FOLDED_ROWS for option in row}
        updates: Updates = {}
        for option, text in messages:
            texts[self.places[option]] += markup.notice(text)
            updates |= {self.more: gr.update(open=True)} if option in folded else {}
        return updates | {place: texts[place] for place in self.messages}

    def look(self, request: gr.Request, *values: Any) -> Iterator[Updates]:
        """No reply sets a control's value, so a slow one cannot undo a later choice."""
        try:
            file, flags = self.read(request, *values)
        except CatGANError as error:
            option = error.option if isinstance(error, _Mistake) else None
            yield {self.inspection: "", **self.placed([(option, str(error))])}
            return
        reading = training.reading(file.name) if file else ""
        yield {**self.placed([]), self.inspection: reading, self.refusal: ""}
        found = _inspected(file, flags) if file else {}
        columns = found.get("columns", {}).get("all") or []
        chosen = dict(zip(self.options, values[1:], strict=True))
        updates = {
            self.options[option]: gr.update(
                choices=_column_choices(option, [*columns, chosen[option] or ""])
            )
            for option in _COLUMNS
        }
        messages = [in_page_words(found["error"])] if "error" in found else []
        messages += [
            m for m in map(in_page_words, found.get("warnings", [])) if m[0] in self.options
        ]
        shown = training.inspection(found, self.options) if "categories" in found else ""
        yield {**updates, **self.placed(messages), self.inspection: shown}

    def command(
        self, request: gr.Request, method: str, start: str, minutes: float, *values: Any
    ) -> tuple[Path, str, list[str]]:
        """The file, method and flags of a job. What is sure to fail is refused here."""
        file, reading = self.read(request, *values)
        if not file:
            raise CatGANError("Upload a file first.")
        method = one_of("method", method, _METHODS)
        flags = [*reading, f"--minutes={_checked('minutes', number, minutes, 0.1, MAX_MINUTES):g}"]
        if start:
            if method not in _FINE_TUNING:
                raise CatGANError("This method cannot be fine-tuned. Change --method or --from.")
            name = one_of("model", start, [name for _, name in self.starts()[1:]])
            flags.append(f"--from={self.catalogue.checkpoints[name].folder}")
        found = _inspected(file, reading)
        if "error" in found:
            raise CatGANError(found["error"])
        if method in _TRANSFER and len(found["categories"]) != 2:
            raise CatGANError(
                f"Transfer needs exactly two categories, and this text has "
                f"{len(found['categories'])}. Choose another --method."
            )
        return file, method, flags

    def wire_browser(self) -> None:
        """Resets happen in the browser, at once, where they cannot overtake a choice."""

        def reset(triggers: list[Any], targets: list[Any]) -> None:
            values = json.dumps([control.value for control in targets])
            gr.on(triggers, outputs=targets, js=f"() => {values}", **_IN_BROWSER)

        reset([self.file.upload], list(self.options.values()))
        deciding = [self.options[option] for option in _CHANGE_COLUMNS]
        # A dropdown reports input whenever it loses the focus, but `select` only on a choice.
        chosen = [one.select if isinstance(one, gr.Dropdown) else one.input for one in deciding]
        reset(chosen, [self.options[option] for option in _COLUMNS])
        tunes = f"{json.dumps(_FINE_TUNING)}.includes(method)"
        update = f"{{__type__: 'update', interactive: {tunes}, value: {tunes} ? start : ''}}"
        inputs = [self.method, self.start]
        script = f"(method, start) => ({update})"
        self.method.change(inputs=inputs, outputs=self.start, js=script, **_IN_BROWSER)


class _Runs:
    """The runs in the model folder, and the one that is being watched."""

    def __init__(self, catalogue: Catalogue, jobs: Jobs, scratch: Scratch) -> None:
        self.catalogue, self.jobs, self.scratch = catalogue, jobs, scratch
        with gr.Column(visible=False) as self.panel:
            controls.html(markup.heading("Your runs"))
            self.run = controls.dropdown("Run", [], None)
            with gr.Row():
                self.stop, self.resume, self.remove = (
                    gr.Button(name, min_width=90) for name in ("Stop", "Resume", "Remove")
                )
                self.confirm = gr.Button(
                    "Delete it for good", variant="stop", visible=False, min_width=150
                )
                self.download = gr.DownloadButton(
                    "Download the model", visible=False, min_width=150
                )
            self.refusal = controls.html(elem_id="run-refusal")
            self.status = controls.html(elem_id="run-status")
            with gr.Row():
                self.plots = [controls.plot("train-loss-plot"), controls.plot("train-quality-plot")]
            self.samples = controls.html(elem_id="run-samples")
        self.timer = gr.Timer(2, active=False)
        self.outputs: list[Any] = [self.panel, self.run, self.stop, self.resume, self.remove]
        self.outputs += [self.confirm, self.download, self.refusal, self.status, *self.plots]
        self.outputs += [self.samples, self.timer]

    def offer(self, chosen: str | None = None) -> Updates:
        names = self.jobs.names()
        if not names:
            return {self.panel: gr.update(visible=False), self.timer: gr.Timer(active=False)}
        chosen = chosen if chosen and chosen in names else self.jobs.running or names[0]
        choices = gr.update(choices=names, value=chosen)
        return {self.panel: gr.update(visible=True), self.run: choices, **self.show(chosen)}

    def show(self, name: str) -> Updates:
        """`watch`, without what was said of the run before."""
        return {**self.watch(name), self.refusal: "", self.confirm: gr.update(visible=False)}

    def watch(self, name: str) -> Updates:
        folder = self.jobs.folder(name)
        busy = bool(self.jobs.running)  # Read first, so that a run's end is always shown.
        state, detail = self.jobs.status(name)
        log, ready = read_log(folder), state != "running" and (folder / MANIFEST).exists()
        use, archive, more = "", None, state in ("stopped", "failed")
        if ready:
            self.catalogue.refresh()
            manifest = Checkpoint.open(folder).manifest
            use = training.use(self.catalogue.name_of(folder), manifest.kind)
            archive = self.scratch.archive(name, folder)
            more = more or [*manifest.training["phases"].values()][-1]["ended"] == "out of time"
        return {
            self.status: training.status(state, detail) + use,
            **dict(zip(self.plots, training.curves(log), strict=True)),
            self.samples: training.samples(folder, log),
            self.stop: gr.update(interactive=state == "running"),
            self.resume: gr.update(interactive=more),
            self.remove: gr.update(interactive=state != "running"),
            self.download: gr.update(value=archive, visible=ready),
            self.timer: gr.Timer(active=busy),
        }

    def halt(self, name: str) -> Updates:
        if self.jobs.running == name:
            self.jobs.stop()
        return self.show(name)

    def go_on(self, name: str) -> Updates:
        self.jobs.resume(name)
        return self.show(name)

    def ask(self, name: str) -> Updates:
        question = f"This deletes {name}, with its model and its copy of your text."
        return {self.confirm: gr.update(visible=True), self.refusal: markup.notice(question)}

    def delete(self, name: str) -> Updates:
        self.jobs.remove(name)
        self.scratch.discard_archive(name)
        self.catalogue.refresh()
        return self.offer()


def build(catalogue: Catalogue, jobs: Jobs, access: Access, tab: gr.Tab) -> None:
    controls.html(
        markup.lead(
            "Train a model on your own labelled text, watch it learn, "
            "and then use it in the other tabs. Your text never leaves this computer. "
            "With under a few thousand English sentences, choose the pretrained method, "
            "or have more rows written for you."
        )
    )
    # Only `opened` checks the run's name, since it knows whether this visitor may see the runs.
    address = Address("train", tab, lambda link: link.read("run", None, lambda run: run or None))
    message = controls.html(elem_id="train-message")
    scratch = Scratch(message.GRADIO_CACHE)
    with gr.Column(visible=False) as column:
        form = _Form(catalogue, scratch)
    runs = _Runs(catalogue, jobs, scratch)
    with gr.Column(visible=False) as below:
        more = Augmenting()

    def opened(_: gr.Request, name: str | None) -> Updates:
        offered = runs.offer(name)
        starts = gr.update(choices=form.starts())
        visible = {part: gr.update(visible=True) for part in (column, below)}
        return {**visible, form.start: starts, **offered, **more.show()}

    def write(request: gr.Request, count: object, *values: Any) -> Updates:
        return more.start(*form.read(request, *values), count)

    def begin(request: gr.Request, *values: Any) -> Updates:
        name = jobs.start(*form.command(request, *values))
        started = markup.note(f"Started {name}. Follow it under “Your runs”, below.")
        return {form.refusal: started, **runs.offer(name)}

    def look(request: gr.Request, *values: Any) -> Iterator[Updates]:
        try:
            access.check(request)
        except CatGANError as error:
            yield form.placed([(None, str(error))])
        else:
            yield from form.look(request, *values)

    def leave(request: gr.Request) -> None:
        scratch.upload(request.session_hash, None)

    def on(
        trigger: Any, handler: Callable[..., Updates], inputs: list[Any], place: gr.HTML, **how: Any
    ) -> None:
        """A refusal appears at `place`, by the control that was used."""

        def guarded(request: gr.Request, *values: Any) -> Updates:
            try:
                access.check(request)
                return handler(request, *values)
            except CatGANError as error:
                return {place: markup.notice(in_page_words(str(error))[1])}

        outputs = [message, column, below, form.start, form.refusal, *runs.outputs, *more.outputs]
        trigger(guarded, inputs, outputs, **how)

    def of_run(action: Callable[[str], Updates]) -> Callable[..., Updates]:
        return lambda _, name: action(name)

    form.wire_browser()
    shown = [*form.messages, form.inspection, form.refusal, form.more]
    shown += [form.options[option] for option in _COLUMNS]
    gr.on([control.change for control in form.inputs], look, form.inputs, shown, **_EVENT)
    address.keep({"run": runs.run}, passing=["run"])
    on(address.select, opened, [runs.run], message, **_EVENT)
    choices = [form.method, form.start, form.minutes]
    on(form.go.click, begin, [*choices, *form.inputs], form.refusal, **_CLICK)
    on(more.go.click, write, [more.count, *form.inputs], more.refusal, **_CLICK)
    on(more.stop.click, lambda _: more.halt(), [], more.refusal, **_CLICK)
    on(more.timer.tick, lambda _: more.show(), [], more.refusal, **_EVENT)
    on(runs.timer.tick, of_run(runs.watch), [runs.run], runs.refusal, **_EVENT)
    on(runs.run.select, of_run(runs.show), [runs.run], runs.refusal, **_EVENT)
    buttons = (runs.stop, runs.resume, runs.remove, runs.confirm)
    for button, action in zip(buttons, (runs.halt, runs.go_on, runs.ask, runs.delete), strict=True):
        on(button.click, of_run(action), [runs.run], runs.refusal, **_CLICK)
    if page := get_blocks_context():
        page.root_block.unload(leave)
