"""The controls that several tabs share, and the notice that a pretrained model is on its way."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.truncation import LABELS, NONE, Truncation
from catgan.models.text_generator import MAX_PREFIX_CHARACTERS
from catgan.seeds import MAX_SEED
from catgan.storage.finding import corpus_of, method_of
from catgan.ui.address import Address
from catgan.ui.controls import EVENT, Choice, Choices, Number, Text
from catgan.ui.link import Link
from catgan.ui.views import markup
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

TEMPERATURE = Number("t", "Temperature", 1.0, low=0.3, high=1.5, step=0.05, noun="The temperature")
TAU = Number("tau", "Training temperature τ", 1, low=0.5, high=10.0, step=0.1, noun="τ")
SEED = Number("seed", "Seed", 0, low=0, high=MAX_SEED, noun="The seed")
PREFIX = Text("prefix", "Opening words", limit=MAX_PREFIX_CHARACTERS)
SENTENCE = Text("text", "Your sentence", limit=200)
LOADING = "The pretrained model is loading."
_RULES = {"min_p": (0.02, 0.05, 0.1), "top_p": (0.95, 0.9, 0.8), "epsilon": (0.003, 0.01, 0.03)}
_WAITING: dict[str, Any] = {"concurrency_id": "waiting", "concurrency_limit": 6}


def model_choices(names: Sequence[str]) -> Choices:
    return [(model_label(name), name) for name in names]


def category_choices(categories: Sequence[str]) -> Choices:
    return [(markup.readable(name), name) for name in categories]


def read_category(catalogue: Catalogue, link: Link, name: str) -> None:
    """One of the categories that the named model writes, by default the last."""
    categories = catalogue.checkpoints[name].manifest.learned
    Choice("category", "Category", categories[-1], category_choices(categories)).read(link)


def read_corpus(catalogue: Catalogue, link: Link, names: Sequence[str]) -> str:
    """A corpus with a model among `names`. The default is that of the last model chosen."""
    corpora = dict.fromkeys(map(corpus_of, names))
    choices = [(catalogue.about[corpus].title, corpus) for corpus in corpora]
    last = corpus_of(catalogue.resolve(link.asked.get("like", "")))
    return Choice("corpus", "Corpus", last if last in corpora else None, choices).read(link)


def read_model(catalogue: Catalogue, link: Link, names: Sequence[str]) -> str:
    """A corpus, and a model among `names`. The default has the method that was last chosen."""
    corpus = read_corpus(catalogue, link, names)
    of_corpus = [name for name in names if corpus_of(name) == corpus]
    method = method_of(catalogue.resolve(link.asked.get("like", "")))
    same_method = (name for name in of_corpus if method_of(name) == method)
    default = next(same_method, catalogue.best_ready(of_corpus))
    control = Choice("model", "Model", default, model_choices(names), resolve=catalogue.resolve)
    chosen = control.read(link)
    # A link may name a model of any corpus, which then decides the corpus and the menu.
    link.updates["corpus"]["value"] = corpus = corpus_of(chosen)
    link.updates["model"]["choices"] = model_choices([n for n in names if corpus_of(n) == corpus])
    return chosen


def truncation_of(value: object) -> Truncation:
    """The rules in a value of the control `cut`, which is a query string such as `min_p=0.05`."""
    query = dict(parse_qsl(str(value or "")[:200]))
    try:
        return Truncation(**{rule: float(query[rule]) for rule in LABELS if rule in query})
    except ValueError:
        raise CatGANError("Min-p, top-p and epsilon must be numbers from 0 to 1.") from None


class _TruncationChoice(Choice):
    def parse(self, text: str) -> str:
        return urlencode(truncation_of(text).rules)


def read_truncation(link: Link, default: Truncation) -> None:
    """The menu has the usual rules, and any other that the link asks for."""
    chosen = _TruncationChoice("cut", "Unlikely words", urlencode(default.rules)).read(link)
    usual = (Truncation(**{rule: value}) for rule, values in _RULES.items() for value in values)
    link.updates["cut"]["choices"] = [
        (f"Cut by {cut}" if cut.rules else "Keep all", urlencode(cut.rules))
        for cut in dict.fromkeys([NONE, *usual, default, truncation_of(chosen)])
    ]


def draw_seed_on(button: gr.Button, seed: gr.Number) -> None:
    button.click(lambda: secrets.randbelow(100_000), None, seed, **EVENT)


def noise_button(address: Address) -> None:
    """A button that draws a new seed, for a view that does not show its seed."""
    seed = address.show("seed", visible="hidden")
    draw_seed_on(gr.Button("Draw new noise"), seed)


def example_picker(examples: Sequence[str], text: gr.Textbox, label: str) -> gr.Radio:
    """Sentences to click. Typing in `text` unmarks the chosen one."""
    picker = gr.Radio(list(examples), label=label, elem_classes="examples", visible=bool(examples))
    text.input(None, None, picker, js="() => null", api_visibility="private")
    return picker


def announce(catalogue: Catalogue, page: gr.Blocks, address: Address, banner: gr.HTML) -> None:
    """Say that the pretrained model is coming. A view that nobody has touched then opens on it."""
    name = catalogue.best_first()
    if name not in catalogue.bases():
        return

    async def wait() -> AsyncIterator[str]:
        shown = None
        while name in catalogue.preloader.pending:
            if shown != (shown := catalogue.obstacle(name) or LOADING):
                yield parts.note(
                    f"{shown} Unless you choose otherwise, the page will switch to it."
                )
            await asyncio.sleep(0.2)
        problem = catalogue.obstacle(name) or catalogue.preloader.problems.get(name)
        yield parts.note(problem) if problem else ""

    address.refresh_after(page.load(wait, None, banner, **EVENT | _WAITING))
