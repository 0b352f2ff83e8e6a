"""Shen et al.'s puzzles, on the Compare tab: how each method scores, and a sentence to try."""

from collections.abc import Mapping
from functools import cache, partial
from random import Random
from typing import Any

import plotly.graph_objects as go

from catgan.data.text.detokenize import word
from catgan.data.text.user_text import is_word
from catgan.errors import CatGANError
from catgan.evaluation.papers import claims
from catgan.evaluation.papers.report import puzzle_table
from catgan.evaluation.papers.results import Results
from catgan.metrics.recovery import right_words
from catgan.models.catalogue import Catalogue
from catgan.models.puzzle_model import PuzzleModel
from catgan.seeds import derive
from catgan.serving.service import WITHHELD, Service
from catgan.storage.finding import corpus_of, method_of
from catgan.ui import controls
from catgan.ui.address import IN_BROWSER, Address
from catgan.ui.tabs import common, experiments
from catgan.ui.views import colours, markup, plots, tables
from catgan.ui.views.markup import parts

_HTML = markup.macros("transfer")
_TITLES = {"cipher": "Break a cipher", "shuffle": "Restore the word order"}


def offered(catalogue: Catalogue) -> list[str]:
    """The models that can be tried. A published cipher model has no key to scramble with."""
    manifests = {name: catalogue.checkpoints[name].manifest for name in catalogue.names("transfer")}
    puzzles = {name: m.training["puzzle"] for name, m in manifests.items() if m.solves_puzzle}
    return [name for name, p in puzzles.items() if p.get("task") == "shuffle" or p.get("key")]


def _attempt(service: Service, model: PuzzleModel, text: str) -> list[str]:
    """Scramble the text, let the model recover it, and return the rows of its card."""
    plain, puzzle, limit = model.tokens(text), model.puzzle, model.manifest.max_length
    if not 0 < len(plain) <= limit:
        return [parts.notice(f"This model reads 1 to {limit} words, counting punctuation.")]
    if is_word(plain[-1]) and len(plain) < limit and "." in model.vocabulary:
        plain.append(".")
    rng = Random(derive(*plain))
    scrambled = puzzle.scramble(plain, rng)
    while puzzle.task == "shuffle" and scrambled == plain and len(set(plain)) > 1:
        scrambled = puzzle.scramble(plain, rng)
    (recovered,) = model.solve([scrambled])
    if any(service.withheld([" ".join(map(word, tokens)) for tokens in (scrambled, recovered)])):
        return [parts.note(WITHHELD)]
    right = right_words(recovered, plain)
    kind, mark = ("agrees", "✓ ") if recovered == plain else ("", "")
    score = parts.term(
        f"{mark}{sum(right)} of {max(len(plain), len(recovered))} right",
        "Your words and punctuation that came back, in your order. The rest are "
        "underlined, and a word too many counts against it.",
    )
    rows = [
        _HTML.words(
            "Given",
            map(word, scrambled),
            ["coded" if token in puzzle.key else "" for token in plain],
        ),
        _HTML.words("Recovered", map(word, recovered), ["right" if ok else "wrong" for ok in right])
        + parts.badge(score, kind),
    ]
    if unknown := [
        f"“{word(token)}”" for token in dict.fromkeys(plain) if token not in model.vocabulary
    ]:
        rows.append(parts.note(f"The model does not know {', '.join(unknown)}."))
    return rows


def view(catalogue: Catalogue, text: str | None) -> str:
    """A card for each puzzle, with the text scrambled and recovered."""
    service, text = Service(catalogue), common.SENTENCE.check(text or "")
    if not text.strip():
        raise CatGANError("Type a short sentence, or pick an example.")
    service.check(text)
    cards = []
    for name in offered(catalogue):
        model = catalogue.transfer(name)
        assert isinstance(model, PuzzleModel)
        about = catalogue.about[corpus_of(name)].description or f"The model is {name}."
        colour, rows = colours.model_look(method_of(name)).colour, _attempt(service, model, text)
        cards.append(parts.card(_TITLES[model.puzzle.task], colour, rows, about))
    return _HTML.puzzles(cards)


def _against_rate(results: Results) -> go.Figure:
    figure = plots.figure(
        "Share of the vocabulary enciphered (%)", plots.axis_title("recovered"), 480
    )
    means = results.summary().query("stage == 'after' and metric == 'recovered'")
    for system, rows in means.groupby("system", sort=False):
        look = colours.model_look(results.methods[str(system)])
        x, y = [int(case.rstrip("%")) for case in rows["case"]], rows["mean"].tolist()
        hover = "%{fullData.name} at %{x}%: %{y:.1f}<extra></extra>"
        plots.add_line(figure, str(system), look, 8, x=x, y=y, hovertemplate=hover)
    return figure.update_xaxes(dtick=20).update_yaxes(range=[-3, 103])


def _scores(puzzles: list[Results]) -> tuple[Any, ...]:
    """The claims and the table, and the plot of decipherment."""
    table = puzzle_table(puzzles)
    header = [parts.metric("recovered"), *map(markup.readable, table.header[2:])]
    papers = filter(None, (claims.reported(results.name) for results in puzzles[:1]))
    notes = [table.note, *(f"The paper's {p.place}. {p.comparability}" for p in papers)]
    findings = [finding for results in puzzles for finding in claims.findings(results)]
    html = parts.finding(experiments.tally(findings)) + tables.HTML.claims(findings)
    html += parts.folded(
        "The table", tables.experiment(table, header, str) + parts.note(" ".join(notes))
    )
    ciphers = [_against_rate(results) for results in puzzles if results.name == "decipherment"]
    return html, *(ciphers or [plots.message("Decipherment has not been run.")])


def build(catalogue: Catalogue, shipped: Mapping[str, Results]) -> None:
    puzzles = [results for results in shipped.values() if results.of_puzzles]
    names = offered(catalogue)
    if not names and not puzzles:
        return
    lines = (line for name in names for line in catalogue.about[corpus_of(name)].examples)
    examples = list(dict.fromkeys(lines))
    first = next(iter(examples), "")
    controls.heading(
        "Cross-alignment's puzzles, run again",
        "Here the second style is scrambled text, so there is one right answer. The models "
        "learned from plain sentences and other, scrambled ones, and never saw a sentence "
        "with its answer.",
        elem_id="puzzles",
    )
    describe = partial(common.SENTENCE.read, label="A sentence to scramble", default=first)
    address = Address("experiments", None, describe, catalogue, "puzzles")
    if puzzles:
        table, figure = controls.html(elem_id="puzzle-table"), controls.plot("rate-plot")
        controls.note(
            "100 is perfect. The matching rules only count words. Every network starts from "
            "neighbour matching's counts, and Autoencoder shows how far that goes with no "
            "alignment. Parallel pairs was shown the answers, so it is the networks' ceiling."
        )
        address.follow(cache(lambda: _scores(puzzles)), [], [table, figure])
    text = address.show("text", visible=bool(names))
    example = common.example_picker(examples, text, "Sentences to try")
    example.input(None, example, text, js="(chosen) => chosen", **IN_BROWSER)
    output = controls.html(elem_id="playgrounds")
    address.follow(partial(view, catalogue), ["text"], [output], **controls.REWRITING)
    address.keep(redraws=False)
