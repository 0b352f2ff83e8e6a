"""Every training method. The command's help and the page's labels, colours and menu come from here.

An entry only names the module that trains its method, so importing this file does not load torch.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from catgan.methods.base import Method

Family = Literal["catgan", "control", "rival", "pretraining", "transfer"]
"""A `pretraining` is a rival's likelihood phase on its own. All but `transfer` train generators."""

PRESETS = {
    "compact": "small and quick",
    "paper": "the published sizes",
    "reader": "the small generator, against a discriminator that reads with a pretrained model",
    "pretrained": "adapts a pretrained language model and writes best, above all from little text",
}


@dataclass(frozen=True)
class Entry:
    """What the help and the page know of a method without importing it."""

    name: str
    """As given to `--method`, and as it follows the corpus in a model's name."""
    label: str
    family: Family
    source: str
    """Where its `Method` is, as `MODULE:NAME`."""
    colour: str
    dash: str
    symbol: str
    """The dash and the symbol, by Plotly's names, tell methods apart where colour cannot."""
    preset_names: tuple[str, ...] = ("compact", "paper")
    adapter: "Entry | None" = None
    """The same method for a pretrained language model. Its presets are this method's too."""
    loss_figure: str = "nll_gen"
    """The figure in its log's checks that is its validation loss."""
    fine_tunes: bool = False
    """Whether it can start from a model of other text."""
    in_menu: bool = True
    """Whether the page offers to train it."""
    menu_label: str = ""
    """How the page offers it, if not by its label."""

    @property
    def kind(self) -> str:
        """`generator`, or `transfer` for a model that rewrites between two categories."""
        return "transfer" if self.family == "transfer" else "generator"

    @property
    def all_preset_names(self) -> tuple[str, ...]:
        return self.preset_names + (self.adapter.preset_names if self.adapter else ())

    def load(self, preset: str) -> "Method":
        """Import the code that trains this preset."""
        if self.adapter and preset in self.adapter.preset_names:
            return self.adapter.load(preset)
        return resolve_name(self.source)

    @property
    def presets(self) -> dict[str, Any]:
        """Each preset's settings. This imports the training code."""
        return {name: self.load(name).presets[name] for name in self.all_preset_names}


# fmt: off
_ENTRIES = (
    Entry(
        "catgan", "CatGAN (small)", "catgan", "catgan.methods.catgan.method:METHOD",
        "#8257e6", "solid", "circle", ("compact", "paper", "reader"), fine_tunes=True,
        adapter=Entry(
            "catgan-lm", "CatGAN (pretrained)", "catgan",
            "catgan.methods.catgan.cooperative:METHOD",
            "#d946ef", "solid", "star-diamond", ("pretrained",), in_menu=False,
        ),
    ),
    Entry(
        "mle", "MLE (control)", "control", "catgan.methods.mle:METHOD",
        "#d98a00", "dash", "square", fine_tunes=True, menu_label="Likelihood only (faster)",
        adapter=Entry(
            "mle-lm", "MLE (control, pretrained)", "control", "catgan.methods.mle_lm:METHOD",
            "#b45309", "solid", "star-square", ("pretrained",),
            menu_label="Pretrained (best for little text)",
        ),
    ),
    Entry(
        "fluent", "Fluent (ours)", "catgan", "catgan.methods.catgan.fluent:METHOD",
        "#1f87c9", "dot", "diamond", ("compact",), fine_tunes=True, in_menu=False,
    ),
    Entry(
        "sentigan", "SentiGAN", "rival", "catgan.methods.rivals.sentigan:METHOD",
        "#d9562b", "dashdot", "triangle-up",
    ),
    Entry(
        "csgan", "CSGAN (reconstruction)", "rival", "catgan.methods.rivals.csgan:METHOD",
        "#17a2ad", "longdash", "cross",
    ),
    Entry(
        "seqgan", "SeqGAN", "rival", "catgan.methods.rivals.seqgan:METHOD",
        "#a5714e", "longdashdot", "triangle-down",
    ),
    Entry(
        "rankgan", "RankGAN", "rival", "catgan.methods.rivals.rankgan:METHOD",
        "#7f9a1d", "dashdot", "x",
    ),
    Entry(
        "leakgan", "LeakGAN", "rival", "catgan.methods.rivals.leakgan:METHOD",
        "#c75b9b", "longdash", "pentagon",
    ),
    Entry(
        "relgan", "RelGAN", "rival", "catgan.methods.rivals.relgan:METHOD",
        "#64748b", "solid", "hexagram", fine_tunes=True,
    ),
    Entry(
        "lstm-mle", "LSTM (pre-training)", "pretraining", "catgan.methods.rivals.lstm_mle:METHOD",
        "#a5714e", "dash", "triangle-down-open", in_menu=False,
    ),
    Entry(
        "sentigan-mle", "SentiGAN (pre-training)", "pretraining",
        "catgan.methods.rivals.sentigan:PRETRAINING",
        "#d9562b", "dash", "triangle-up-open", in_menu=False,
    ),
    Entry(
        "leakgan-mle", "LeakGAN (pre-training)", "pretraining",
        "catgan.methods.rivals.leakgan:PRETRAINING",
        "#c75b9b", "dash", "pentagon-open", in_menu=False,
    ),
    Entry(
        "rewrite", "Rewrite (ours, pretrained)", "transfer",
        "catgan.methods.transfer.rewrite:METHOD",
        "#1f87c9", "solid", "star-square", ("compact",), loss_figure="rewriting",
        menu_label="Transfer, pretrained (two categories)",
    ),
    Entry(
        "edit", "Edit (ours)", "transfer", "catgan.methods.transfer.edit:METHOD",
        "#c75b9b", "solid", "diamond", ("compact",), loss_figure="filling",
        menu_label="Transfer by editing (two categories)",
    ),
    Entry(
        "cross-aligned", "Cross-aligned", "transfer",
        "catgan.methods.transfer.cross_aligned:METHOD",
        "#17a2ad", "dash", "cross", loss_figure="reconstruction",
        menu_label="Cross-aligned transfer (two categories)",
    ),
    Entry(
        "aligned", "Aligned", "transfer", "catgan.methods.transfer.aligned:METHOD",
        "#a5714e", "dot", "triangle-up", loss_figure="reconstruction", in_menu=False,
    ),
    Entry(
        "controlled", "Controlled", "transfer", "catgan.methods.transfer.controlled:METHOD",
        "#8257e6", "longdash", "pentagon", loss_figure="reconstruction",
        menu_label="Controlled generation (two categories)",
    ),
    Entry(
        "vae", "VAE", "transfer", "catgan.methods.transfer.vae:METHOD",
        "#d98a00", "longdashdot", "square", loss_figure="reconstruction", in_menu=False,
    ),
    Entry(
        "autoencoder", "Autoencoder (control)", "transfer",
        "catgan.methods.transfer.autoencoder:METHOD",
        "#7f9a1d", "dashdot", "triangle-down", loss_figure="reconstruction", in_menu=False,
    ),
    Entry(
        "parallel", "Parallel pairs", "transfer", "catgan.methods.transfer.parallel:METHOD",
        "#2a9d6f", "solid", "star", loss_figure="reconstruction", in_menu=False,
    ),
)
# fmt: on
METHODS = {entry.name: entry for entry in _ENTRIES}


def entries() -> dict[str, Entry]:
    """Every method and every adapter, by name."""
    pairs = ((method, method.adapter) for method in METHODS.values())
    return {entry.name: entry for pair in pairs for entry in pair if entry}


def names_in(*families: Family) -> list[str]:
    return [name for name, entry in METHODS.items() if entry.family in families]


def loss_figures() -> list[str]:
    """Every name that a validation loss can have in a run's log."""
    return list(dict.fromkeys(entry.loss_figure for entry in entries().values()))


def menu() -> dict[str, str]:
    """The methods that the page offers to train: the text of each, by its value of `--method`."""
    offered = (entry for entry in entries().values() if entry.in_menu)
    return {entry.name: entry.menu_label or entry.label for entry in offered}
