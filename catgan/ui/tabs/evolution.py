"""How evolution works: a training run, played back from its own log."""

from collections import Counter
from functools import partial
from typing import Any

import gradio as gr

from catgan.data.text.detokenize import render
from catgan.errors import one_of
from catgan.evaluation.history import History, has_competed
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import Manifest
from catgan.storage.finding import method_of
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.link import Link
from catgan.ui.tabs import common
from catgan.ui.views import colours, markup, run_plots
from catgan.ui.views.bracket import DIRECTIONS, HTML, bracket
from catgan.ui.views.labels import model_label

_RIVALS = {
    "seqgan": "Each word is rewarded by how real the discriminator finds several completions of "
    "the sentence so far.",
    "rankgan": "Each word is rewarded by how its completions rank, against the rest of the batch, "
    "in likeness to real sentences.",
    "leakgan": "The discriminator leaks its view of the sentence so far to a manager, which sets "
    "goals for the worker that writes.",
    "relgan": "It has CatGAN's networks and soft tokens, but one objective and one schedule of τ.",
    "sentigan": "Each category has its own generator, which is penalised for words whose "
    "completions do not look like real text of that category.",
    "csgan": "Each word is rewarded if its completions look both real and of the right category. "
    "We could not obtain its paper's equations, so this is our reading of it.",
}
_ITERATION = controls.Number(
    "iteration", "Iteration", low=1, high=10**9, step=1, noun="The iteration"
)
_SECONDS = 1.5
"""For each iteration, while the run plays."""
_SLIDER = "document.querySelector('#iteration input[type=range]')"


def samples_view(history: History, manifest: Manifest, iteration: int | None = None) -> str:
    """Early in pre-training, at its end, and at the latest check up to `iteration`."""
    reached = [e for e in history.checks if iteration is None or e["step"] <= iteration]
    moments = {f"Pre-training step {e['step']:,}": e for e in history.pretraining[:1]}
    moments |= {f"Iteration {e['step']:,}": e for e in [*reached[:1], *reached[-1:]]}
    count = 2 if len(manifest.learned) <= 2 else 1
    rows = [
        [
            markup.readable(name),
            *(
                HTML.paragraphs(render(t, manifest.tokenizer) for t in e["samples"][name][:count])
                for e in moments.values()
            ),
        ]
        for name in manifest.learned
    ]
    return str(markup.parts.table(["Category", *moments], rows, "moments"))


def _selection_note(run: History) -> str:
    """Say in how many iterations the children tied, or else which kind won most often."""
    count, ties = len(run.iterations), run.temperature_ties()
    if 2 * ties > count:
        return (
            "Children are one small step apart and write with the same noise, so they often write "
            "the very same sentences. They then tie, and the scheduled τ goes on: that happened "
            f"in {ties:,} of this run's {count:,} iterations. The page opens on "
            f"iteration {run.widest_contest():,}, where the most children differ."
        )
    kinds = Counter((child["objective"], child["direction"]) for child in run.survivors())
    (objective, direction), wins = kinds.most_common(1)[0]
    note = (
        f"Children are one small step apart, so the margins are thin. The {DIRECTIONS[direction]} "
        f"{objective} child survived in {wins:,} of this run's {count:,} iterations"
    )
    note += ", so here selection did no more than a fixed choice would." if wins == count else "."
    if again := run.second_judgements():
        note += (
            f" The finalists were judged again on fresh noise {len(again)} times, and the same one "
            f"won {sum(again)} of them."
        )
    return note


def _evolved(catalogue: Catalogue) -> list[str]:
    """The lessons' runs come first, since their logs have the children's sentences."""
    names = [*catalogue.lessons(), *catalogue.names()]
    return [name for name in names if has_competed(catalogue.checkpoints[name])]


def _describe(catalogue: Catalogue, link: Link) -> None:
    run = catalogue.derived(common.read_model(catalogue, link, _evolved(catalogue)), History.of)
    last = max(len(run.iterations), 2, *(check["step"] for check in run.checks))
    _ITERATION.read(link, high=last, default=run.widest_contest() if run.iterations else last)


def _player(iteration: gr.Slider) -> None:
    """Buttons that move the slider. They work in the browser, so no late reply can move it back."""
    with gr.Row():
        back, play, on = (
            gr.Button(name, min_width=80) for name in ("Step back", "Play", "Step on")
        )
    timer = gr.Timer(_SECONDS, active=False)

    def move(trigger: Any, value: str, playing: str, inputs: list[Any]) -> None:
        script = f"""(at, label) => {{
            const last = Number({_SLIDER}.max), active = {playing};
            const value = Math.max(1, Math.min(last, {value}));
            return [value, active ? "Pause" : "Play", {{ __type__: "update", active }}];
        }}"""
        trigger(None, inputs, [iteration, play, timer], js=script, **IN_BROWSER)

    move(back.click, "at - 1", "false", [iteration])
    move(on.click, "at + 1", "false", [iteration])
    move(play.click, "active && at >= last ? 1 : at", "label === 'Play'", [iteration, play])
    move(timer.tick, "at + 1", f"at + 1 < last && !!{_SLIDER}.offsetParent", [iteration])


def build(catalogue: Catalogue) -> None:
    controls.html(HTML.introduction())
    if not _evolved(catalogue):
        controls.html(markup.notice("None of these models was trained against a discriminator."))
        return
    address = Address("evolution", None, partial(_describe, catalogue), catalogue)
    with gr.Row():
        address.show("corpus")
        address.show("model", min_width=250)
        iteration = address.show("iteration", scale=2, elem_id="iteration")
    _player(iteration)
    children = controls.html(elem_id="children")
    controls.heading("The same noise, along the run", "Unedited samples at T = 1.")
    samples = controls.html(elem_id="moments")
    controls.html(HTML.effect())
    with gr.Row():
        curves = [controls.plot("run-quality-plot"), controls.plot("run-diversity-plot")]
    with gr.Column() as selection:
        controls.heading("What evolution chose")
        with gr.Row():
            choices = [controls.plot("tau-plot"), controls.plot("wins-plot")]

    def show_iteration(name: str, step: int) -> tuple[Any, ...]:
        name = one_of("model", name, _evolved(catalogue))
        run, manifest = catalogue.derived(name, History.of), catalogue.checkpoints[name].manifest
        step = _ITERATION.check(step)
        if run.iterations:
            step = min(step, len(run.iterations))
            contest = bracket(run.iterations[step - 1], manifest.tokenizer)
            contest += markup.note(_selection_note(run))
        else:
            how = _RIVALS.get(manifest.method, "")
            contest = markup.finding(f"{model_label(name)} trains without evolution. {how}")
        marker = {"color": colours.model_look(method_of(name)).colour, "width": 2}
        drawn = (run_plots.over_training(run, key, method_of(name)) for key in ("bleu4", "nll_div"))
        marked = (figure.add_vline(step, line=marker) for figure in drawn)
        return contest, samples_view(run, manifest, step), *marked

    def show_run(name: str) -> tuple[Any, ...]:
        run = catalogue.derived(one_of("model", name, _evolved(catalogue)), History.of)
        if not run.iterations:
            return gr.update(visible=False), gr.skip(), gr.skip()
        return gr.update(visible=True), run_plots.chosen_tau(run), run_plots.objective_wins(run)

    address.follow(show_iteration, ["model", "iteration"], [children, samples, *curves])
    address.follow(show_run, ["model"], [selection, *choices])
    resets = {"corpus": ["model", "iteration"], "model": ["iteration"]}
    address.keep(resets=resets, redraws=False, passing=["iteration"], follows=False)
