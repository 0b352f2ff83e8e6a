"""What each figure is called, what it means, and which way is better."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    label: str
    meaning: str
    better: Literal["higher", "lower", "near 1", "near real text"]

    @property
    def explanation(self) -> str:
        return f"{self.meaning} {self.better.capitalize()} is better."


PRETRAINED = {
    "detector_auc": Metric(
        "Detector AUC",
        "How well a probe on a pretrained reader tells samples from real text: at 0.5 it cannot, "
        "and at 1 it always can. Reciting would fool it too, so read it beside Copied.",
        "lower",
    ),
    "mauve": Metric(
        "MAUVE",
        "How alike the samples and real text are as a whole to a pretrained reader, from 0 to 1.",
        "higher",
    ),
    "perplexity": Metric(
        "Perplexity",
        "How odd DistilGPT2 finds the sentences. Lower than real text's means blander.",
        "near real text",
    ),
}
"""These need pretrained models, which only measure."""
METRICS = {
    **PRETRAINED,
    **{
        f"bleu{n}": Metric(
            f"BLEU-{n}",
            f"How many of a sample's runs of 1 to {n} words also occur in real test sentences. "
            "A score above real text's means blander text.",
            "higher",
        )
        for n in range(2, 6)
    },
    "accuracy": Metric(
        "Category accuracy",
        "The share of samples that an independent judge assigns to the category asked for.",
        "higher",
    ),
    "distinct4": Metric(
        "Distinct-4", "The share of all four-word runs that are different ones.", "higher"
    ),
    "self_bleu4": Metric(
        "Self-BLEU-4", "How much each sample overlaps the other samples of its category.", "lower"
    ),
    "unique": Metric("Unique", "The share of samples that are different sentences.", "higher"),
    "nll_div": Metric(
        "NLL_div", "How surprised the model is by its own samples, in nats a token.", "higher"
    ),
    "nll_div_paper": Metric(
        "NLL_div (paper)",
        "NLL_div with each sentence's total divided by the maximum length, as the paper does.",
        "higher",
    ),
    "nll_gen": Metric(
        "NLL_gen",
        "How surprised the model is by held-out text, in nats a token, always at T = 1.",
        "lower",
    ),
    "nll_gen_paper": Metric(
        "NLL_gen (paper)",
        "NLL_gen on training text, divided by the maximum length, as the paper does. "
        "It rewards memorising.",
        "lower",
    ),
    "nll_oracle": Metric(
        "NLL_oracle",
        "How surprised the true source of synthetic text is by the samples, in nats a token. "
        "A generator that repeats one likely sequence wins on it.",
        "lower",
    ),
    "kl_oracle": Metric(
        "KL to the oracle",
        "NLL_oracle less NLL_div: how far the generator is from the true source, in nats a token. "
        "Giving up diversity does not by itself improve it.",
        "lower",
    ),
    "copied": Metric(
        "Copied", "The share of samples that are a training sentence, word for word.", "lower"
    ),
    "blank": Metric(
        "Blank", "The share of samples that are empty or only punctuation. They fail.", "lower"
    ),
    "length_ratio": Metric("Length ratio", "Mean length ÷ that of the real text.", "near 1"),
}
QUALITY = (*PRETRAINED, "bleu2", "bleu3", "bleu4", "bleu5", "accuracy")
DIVERSITY = ("distinct4", "self_bleu4", "unique", "nll_div")
RECOVERY = {
    "recovered": Metric(
        "BLEU", "Overlap of the recovered sentences with the originals, from 0 to 100.", "higher"
    ),
    "exact": Metric("Exact", "The share of sentences, in %, recovered word for word.", "higher"),
}
"""A puzzle's figures. `METRICS` are a generator's."""
GLOSSARY = METRICS | RECOVERY
