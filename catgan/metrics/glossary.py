"""What each figure is called, what it means, and which way is better."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    label: str
    meaning: str
    better: Literal["higher", "lower", "near 1", "near real text", "neither"]

    @property
    def explanation(self) -> str:
        if self.better == "neither":
            return self.meaning
        return f"{self.meaning} {self.better.capitalize()} is better."

    @property
    def heading(self) -> str:
        """The label, with an arrow that points to the better values."""
        return self.label + {"higher": " ↑", "lower": " ↓"}.get(self.better, "")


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
    "classifier_accuracy": Metric(
        "Classifier accuracy",
        "The share of samples that your own classifier assigns to the category asked for.",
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
TRANSFER = {
    "accuracy": Metric(
        "Accuracy", "The share of rewrites, in %, that are read as the target style.", "higher"
    ),
    "meaning": Metric(
        "Meaning",
        "How close a rewrite is to its source by sentence embeddings: 100 for a copy, and 0 if it "
        "is no closer than to the test's other sentences.",
        "higher",
    ),
    "fluency": Metric(
        "Fluency",
        "The share of rewrites, in %, with at most twice the perplexity of their source.",
        "higher",
    ),
    "joint": Metric(
        "Joint",
        "Meaning, with 0 for each rewrite that is not fluent or lacks the target style.",
        "higher",
    ),
    "bleu": Metric(
        "BLEU", "Overlap with human rewrites of the same sentences, from 0 to 100.", "higher"
    ),
    "perplexity": Metric("Perplexity", "How odd DistilGPT2 finds the rewrites.", "lower"),
    "judge_accuracy": Metric(
        "Judge's accuracy",
        "The share of rewrites, in %, that a judge of words and word pairs gives the target style.",
        "higher",
    ),
    "source_bleu": Metric("Source BLEU", "Overlap with the input, from 0 to 100.", "neither"),
    "words_kept": Metric(
        "Words kept", "The share of the input's words, in %, still in the rewrite.", "neither"
    ),
    "blank": Metric("Blank", "The share of rewrites, in %, that are empty. They fail.", "lower"),
}
"""The figures of rewrites, in the order of a table's columns."""
