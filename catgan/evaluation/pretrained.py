"""The standard test's two pretrained models. They only measure: nothing trains or ranks by them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn import functional as F

from catgan.errors import CatGANError
from catgan.evaluation.transfer.results import LANGUAGE, SENTIMENT

_BATCH = 32


class Measures:
    def __init__(self, sentiment: str = SENTIMENT, language: str = LANGUAGE) -> None:
        try:
            import transformers  # noqa: PLC0415 - an optional extra
        except ImportError:
            raise CatGANError(
                "The pretrained measures need transformers: pip install '.[measure]'"
            ) from None
        library: Any = transformers
        library.logging.disable_progress_bar()
        self.classifier = library.AutoModelForSequenceClassification.from_pretrained(
            sentiment
        ).eval()
        self.classifier_tokens = library.AutoTokenizer.from_pretrained(sentiment)
        self.language = library.AutoModelForCausalLM.from_pretrained(language).eval()
        self.language_tokens = library.AutoTokenizer.from_pretrained(language)
        self.labels = [
            label.lower() for _, label in sorted(self.classifier.config.id2label.items())
        ]

    @torch.no_grad()
    def verdicts(self, texts: Sequence[str]) -> list[str]:
        found = [""] * len(texts)
        for rows in _by_length(texts):
            batch = self.classifier_tokens(
                [texts[i] for i in rows], padding=True, return_tensors="pt"
            )
            logits = self.classifier(batch["input_ids"], batch["attention_mask"]).logits
            for row, index in zip(rows, logits.argmax(1).tolist(), strict=True):
                found[row] = self.labels[index]
        return found

    @torch.no_grad()
    def perplexity(self, texts: Sequence[str]) -> float:
        """Over all tokens, each sentence after the start token."""
        start, nats, tokens = self.language_tokens.bos_token_id, 0.0, 0
        for rows in _by_length(texts):
            encoded = [
                torch.tensor([start, *self.language_tokens(texts[i])["input_ids"]]) for i in rows
            ]
            ids = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True, padding_value=-100)
            logits = self.language(ids.clamp(min=0), attention_mask=(ids >= 0).long()).logits
            targets = F.pad(ids[:, 1:], (0, 1), value=-100)
            nats += F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum").item()
            tokens += int((targets >= 0).sum())
        return math.exp(nats / max(tokens, 1))


def _by_length(texts: Sequence[str]) -> Iterator[list[int]]:
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    return (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))
