"""The top of the Your text tab: a file, the options for reading it, and what training would see."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from catgan.data.reading import MAX_FILE_BYTES, MAX_LENGTH, MAX_ROWS, Reading
from catgan.errors import CatGANError, Message, Option
from catgan.settings import parse
from catgan.training.process import inspect
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER
from catgan.ui.scratch import Scratch
from catgan.ui.views import training
from catgan.ui.views.markup import parts
from catgan.ui.views.options import CHOICES, LABELS, NO_LABELS, in_page_words

Updates = dict[Any, Any]
_NO_COLUMN = " "
_COLUMNS = ("text_column", "label_column")
_FOLDED_ROWS = (
    ("separator", "quoting", "header_row", "skip_bad_rows"),
    ("min_rows", "max_rows", "max_length", "no_hold_out"),
    ("sheet", "file_names", "several_labels"),
)
_CHANGE_COLUMNS = ("no_header", "header_row", "separator", "sheet")
_PLACEHOLDERS = {"min_rows": "1", "max_rows": "All", "max_length": "60 words", "sheet": "The first"}
_RANGES = {
    "header_row": (1, 200),
    "min_rows": (0, MAX_ROWS),
    "max_rows": (1, MAX_ROWS),
    "max_length": (2, MAX_LENGTH),
}


class Upload:
    """Each row of controls has a place for messages right below it."""

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.options: dict[str, Any] = {}
        self.places: dict[str | None, gr.HTML] = {}
        label = f"A table, a text file or a zip of them, up to {MAX_FILE_BYTES >> 20} MB"
        self.file = gr.File(label=label, height=160)
        self.file_message = controls.html(elem_id="file-message")
        with gr.Column(elem_id="inspection"):
            self._add_row((*_COLUMNS, "encoding", "no_header"))
            with gr.Accordion("More ways to read it", open=False) as self.fold:
                for row in _FOLDED_ROWS:
                    self._add_row(row)
            self.summary = controls.html(elem_id="rows-read")
        columns = [self.options[name] for name in _COLUMNS]
        self.inputs = [self.file, *self.options.values()]
        self.messages = [self.file_message, *dict.fromkeys(self.places.values())]
        self.outputs = [*self.messages, self.fold, self.summary, *columns]
        reset([self.file.upload], list(self.options.values()))
        # A dropdown reports input whenever it loses the focus, but `select` only on a choice.
        deciding = [self.options[name] for name in _CHANGE_COLUMNS]
        reset([c.select if isinstance(c, gr.Dropdown) else c.input for c in deciding], columns)

    def _add_row(self, names: Sequence[str]) -> None:
        with gr.Row(equal_height=True):
            self.options |= {name: _control(name) for name in names}
        place = controls.html(elem_id=f"{names[0].replace('_', '-')}-message")
        self.places |= dict.fromkeys(names, place)

    def read(self, upload: Any, *values: Any) -> tuple[Path, Reading]:
        """The file and how to read it, from the values of `inputs`."""
        if not upload:
            raise CatGANError("Upload a file first.")
        options = {name: value for name, value in zip(self.options, values, strict=True) if value}
        for name in _RANGES.keys() & options.keys():
            options[name] = _typed_number(name, options[name])
        if options.get("label_column") == _NO_COLUMN:
            options |= {"label_column": None, "no_labels": True}
        return self.scratch.uploaded(upload), parse(Reading, options)

    def show(self, request: gr.Request, upload: Any, *values: Any) -> Iterator[Updates]:
        """Inspect the file. No reply sets a control's value, so a slow one undoes no choice."""
        cleared: Updates = dict.fromkeys([*self.messages, self.summary], "")
        try:
            self.scratch.replace(request.session_hash, upload)
            if not upload:
                yield cleared | self._column_menus([], values)
                return
            file, reading = self.read(upload, *values)
        except CatGANError as error:
            yield cleared | self._placed([error.message])
            return
        yield cleared | {self.summary: parts.finding(f"Reading {file.name}…")}
        record = inspect(file, reading)
        if "error" in record:
            messages, summary = [Message.from_json(record["error_parts"])], ""
        else:
            warnings = list(map(Message.from_json, record["warning_parts"]))
            messages = [w for w in warnings if in_page_words(w)[0] in self.options]
            summary = training.inspection(record, [w for w in warnings if w not in messages])
        # A path into nested JSON is no column, so it is offered once a message advises it.
        advised = [o.value for m in messages for o in m.options if o.name in _COLUMNS and o.value]
        menus = self._column_menus([*record.get("columns", {}).get("all", []), *advised], values)
        yield {**menus, **self._placed(messages), self.summary: summary}

    def _column_menus(self, columns: Sequence[Any], values: Sequence[Any]) -> Updates:
        chosen = dict(zip(self.options, values, strict=True))
        return {
            self.options[name]: gr.update(choices=_choices(name, [*columns, chosen[name] or ""]))
            for name in _COLUMNS
        }

    def _placed(self, messages: Iterable[Message]) -> Updates:
        """Put each message below the control that it advises, and unfold that control."""
        updates: Updates = {}
        for name, text in map(in_page_words, messages):
            place = self.places.get(name, self.file_message)
            updates[place] = updates.get(place, "") + parts.notice(text)
            if any(name in row for row in _FOLDED_ROWS):
                updates[self.fold] = gr.update(open=True)
        return updates


def _control(name: str) -> Any:
    if name in _COLUMNS or name in CHOICES:
        choices = _choices(name)
        return controls.dropdown(LABELS[name], choices, choices[0][1])
    if getattr(Reading(), name) is False:
        return gr.Checkbox(label=LABELS[name], min_width=140)
    placeholder = _PLACEHOLDERS.get(name, "Find it")
    return gr.Textbox("", label=LABELS[name], placeholder=placeholder, max_lines=1, min_width=140)


def _choices(name: str, columns: Iterable[object] = ()) -> list[tuple[str, str]]:
    """The label and the value of each entry in an option's menu."""
    if name in CHOICES:
        return [(label, value) for value, label in CHOICES[name].items()]
    named = [(column[:60], column) for column in dict.fromkeys(map(str, columns)) if column.strip()]
    no_labels = [(NO_LABELS, _NO_COLUMN)] if name == "label_column" else []
    return [("Find it", ""), *named, *no_labels]


def _typed_number(name: str, typed: object) -> int:
    low, high = _RANGES[name]
    digits = "".join(str(typed).replace(",", "").split())[:20]
    if not (digits.isdecimal() and low <= int(digits) <= high):
        raise CatGANError(Option(name), f" must be a whole number from {low:,} to {high:,}.")
    return int(digits)


def reset(triggers: list[Any], targets: list[Any]) -> None:
    """Restore defaults in the browser, at once, so that a reset cannot overtake a later choice."""
    defaults = json.dumps([control.value for control in targets])
    gr.on(triggers, None, outputs=targets, js=f"() => {defaults}", **IN_BROWSER)
