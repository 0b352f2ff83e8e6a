"""The Evolution tab: a training run, from its own log."""

from collections import Counter
from typing import Any

import gradio as gr

from catgan.data.text.detokenize import render
from catgan.errors import one_of, whole_number
from catgan.evaluation.history import History, has_competed
from catgan.models.catalogue import Catalogue, method_of
from catgan.models.store.checkpoint import Manifest
from catgan.ui import controls
from catgan.ui.views import markup, run_plots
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


def samples_view(history: History, manifest: Manifest) -> str:
    early, late = history.pretraining, history.checks[1:]
    moments = [
        *(("Pre-training step", early[i]) for i in _spread(len(early))),
        *(("Iteration", late[i]) for i in _spread(len(late))),
    ]
    categories = manifest.learned[:2]
    rows = [
        [
            f"{label} {entry['step']:,}",
            *(
                HTML.paragraphs(
                    render(tokens, manifest.tokenizer) for tokens in entry["samples"][name][:2]
                )
                for name in categories
            ),
        ]
        for label, entry in moments
    ]
    header = ["When", *map(markup.readable, categories)]
    return str(markup.parts.table(header, rows, "moments"))


def contest_note(run: History) -> str:
    """How much of a contest the run's selection was."""
    count, ties = len(run.iterations), run.temperature_ties()
    if 2 * ties > count:
        return (
            "Children are one small step apart and write with the same noise, so they often write "
            "the very same sentences. They then tie, and the scheduled τ goes on: that happened "
            f"in {ties:,} of this run's {count:,} iterations. The tab opens on "
            f"iteration {run.widest_contest():,}, where the most children differ."
        )
    kinds = Counter((child["objective"], child["direction"]) for child in run.survivors())
    (objective, direction), wins = kinds.most_common(1)[0]
    return (
        f"Children are one small step apart, so the margins are thin. The {DIRECTIONS[direction]} "
        f"{objective} child survived in {wins:,} of this run's {count:,} iterations"
        + (", so here selection did no more than a fixed choice would." if wins == count else ".")
    )


def _spread(count: int) -> list[int]:
    """The first, a middle and the last of `count` things."""
    return sorted({0, (count - 1) // 2, count - 1}) if count else []


def build(catalogue: Catalogue, page: gr.Blocks, tab: gr.Tab) -> None:
    def evolved() -> list[str]:
        return [name for name in catalogue.names() if has_competed(catalogue.checkpoints[name])]

    names = evolved()
    controls.html(HTML.introduction())
    if not names:
        controls.html(markup.notice("None of these models was trained against a discriminator."))
        return

    def history(name: object) -> History:
        return catalogue.derived(one_of("model", name, evolved()), History.of)

    with gr.Row():
        corpus, model = controls.corpus_picker(catalogue, names), controls.model_picker(names)
        first = history(names[0])
        last, opening = max(len(first.iterations), 2), first.widest_contest()
        iteration = gr.Slider(1, last, opening, step=1, label="Iteration", scale=2, buttons=[])
    children = controls.html(elem_id="children")
    with gr.Column() as selection:
        controls.html(markup.heading("What evolution chose"))
        with gr.Row():
            choices = [controls.plot("tau-plot"), controls.plot("wins-plot")]
    controls.html(HTML.effect())
    with gr.Row():
        curves = [controls.plot("run-quality-plot"), controls.plot("run-diversity-plot")]
    controls.html(markup.heading("The same noise, along the run", "Unedited samples at T = 1."))
    samples = controls.html(elem_id="moments")

    def show_iteration(name: str, step: int) -> str:
        run = history(name)
        count = len(run.iterations)
        if not count:
            how = _RIVALS.get(catalogue.checkpoints[name].manifest.method, "")
            return markup.finding(f"{model_label(name)} trains without evolution. {how}")
        entry = run.iterations[min(whole_number("The iteration", step, 1, 10**9), count) - 1]
        return bracket(entry) + markup.note(contest_note(run))

    def show_run(name: str) -> tuple[Any, ...]:
        name = one_of("model", name, evolved())
        run = history(name)
        return (
            samples_view(run, catalogue.checkpoints[name].manifest),
            gr.update(visible=bool(run.iterations)),
            run_plots.chosen_tau(run) if run.iterations else gr.skip(),
            run_plots.objective_wins(run) if run.iterations else gr.skip(),
            run_plots.over_training(run, "bleu4", method_of(name)),
            run_plots.over_training(run, "nll_div", method_of(name)),
        )

    def open_run(name: str) -> Any:
        run = history(name)
        last = max(len(run.iterations), 2)
        return gr.update(maximum=last, value=run.widest_contest(), visible=bool(run.iterations))

    def open_model(name: str) -> tuple[Any, ...]:
        return controls.offer_model(evolved(), name), open_run(name)

    controls.follow(show_iteration, [model, iteration], [children], tab)
    controls.follow(show_run, [model], [samples, selection, *choices, *curves], tab)
    model.input(open_run, model, iteration, **controls.EVENT)
    controls.follow_corpus(catalogue, evolved, corpus, open_model, [model, iteration], page, model)
