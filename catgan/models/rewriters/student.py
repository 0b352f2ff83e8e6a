"""The network of the method `rewrite`: a pretrained language model and a low-rank adapter.

With the adapter, it rewrites a sentence in one greedy pass. Without it, the untuned base reads a
text for a linear probe of its style. The probe learns from labelled sentences only, and never
chooses among rewrites.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from catgan.device import fast_products, has_bfloat16
from catgan.models.pretrained.adapter import LoraSettings, inject
from catgan.models.pretrained.output_layer import OutputLayer, capped
from catgan.models.pretrained.serving import SharedBase, running
from catgan.models.pretrained.subwords import batches_by_length
from catgan.models.rewriters.completion import LineModel

ARCHITECTURE = "student-rewriter"
PROBE = "probe"
"""In a checkpoint: the probe's weights, which point to the second style, and then its bias."""
_BATCH = 32
_SPARE_TOKENS = 12
"""A rewrite may be this much longer than the longest source of its batch."""
_WORD_OR_MARK = re.compile(r"[\w'’]+|\S")


class Readings(NamedTuple):
    """The untuned base's features and fluency for some texts, with a row for each."""

    features: Tensor
    nats: Tensor
    """The mean of -log p over a text's tokens, if that was asked for. Lower is more fluent."""


def rewriting_prompt(styles: Sequence[str], text: str, target: int) -> str:
    """The two labelled lines that the student and its teacher complete."""
    return f"{styles[1 - target]}: {text}\n{styles[target]}:"


class Student(LineModel, ABC):
    """Rewrites and reads text. A subclass runs the base, for training or for serving."""

    probe: Tensor

    def __init__(
        self,
        model: Any,
        tokenizer: Tokenizer,
        head: Callable[[Tensor], Tensor],
        styles: Sequence[str],
    ) -> None:
        super().__init__(model, tokenizer, head)
        self.styles = [name.replace("_", " ") for name in styles]

    @abstractmethod
    def using(self, adapter: bool) -> AbstractContextManager[object]:
        """Within this context, the base runs with its adapter or without."""

    def prompt(self, text: str, target: int) -> list[int]:
        return self.ids(rewriting_prompt(self.styles, text, target), opens=True)

    def rewrite(self, texts: Sequence[str], targets: Sequence[int]) -> list[str | None]:
        """Each text in its target style, or None where the rewrite did not end."""
        prompts = list(map(self.prompt, texts, targets))
        rewrites: dict[int, str | None] = {}
        with self.using(adapter=True):
            for batch in batches_by_length(prompts, _BATCH):
                limit = len(prompts[batch[-1]]) + _SPARE_TOKENS
                if len(batch) == 1:
                    copy = self.ids(f" {texts[batch[0]]}")
                    lines = [self.complete_like(prompts[batch[0]], copy, limit)]
                else:
                    lines = self.complete([prompts[index] for index in batch], limit)
                rewrites |= zip(batch, (line and line.strip() for line in lines), strict=True)
        return [rewrites[index] for index in range(len(texts))]

    @torch.no_grad()
    def rewrite_differently(self, text: str, target: int) -> str | None:
        """Force a change: copy some whole words, write another token, and go on greedily.

        The copied words and that token are chosen together, as the likeliest such beginning.
        """
        prompt, copy = self.prompt(text, target), self.ids(f" {text}")
        places = range(len(copy))
        whole_words = {text[: word.start()].strip() for word in _WORD_OR_MARK.finditer(text)}
        in_a_word = [self.tokenizer.decode(copy[:i]).strip() not in whole_words for i in places]
        with self.using(adapter=True):
            states = self.states([prompt + copy])[0, len(prompt) - 1 : -1]
            logprobs = self.head(states).float().log_softmax(1).cpu()  # (places, vocabulary)
            of_copy = logprobs[places, copy]
            of_beginnings = logprobs + (of_copy.cumsum(0) - of_copy)[:, None]
            of_beginnings[places, copy] = of_beginnings[in_a_word] = -torch.inf
            place, token = divmod(int(of_beginnings.argmax()), logprobs.shape[1])
            beginning = [*copy[:place], token]
            (ending,) = self.complete([prompt + beginning], len(copy) + _SPARE_TOKENS)
        if ending is None:
            return None
        return (self.tokenizer.decode(beginning) + ending).partition("\n")[0].strip()

    def nats(
        self, sources: Sequence[str], rewrites: Sequence[str], targets: Sequence[int]
    ) -> Tensor:
        """-log p(rewrite | source), for each pair."""
        prompts = list(map(self.prompt, sources, targets))
        rows = [[*p, *self.ids(f" {text}\n")] for p, text in zip(prompts, rewrites, strict=True)]
        spans = [(len(prompt), len(row)) for prompt, row in zip(prompts, rows, strict=True)]
        with self.using(adapter=True):
            losses = self._losses(self.states(rows), rows, spans)
        return torch.stack([loss.sum() for loss in losses])

    @torch.no_grad()
    def read(self, texts: Sequence[str], fluency: bool = False) -> Readings:
        """A text's features are its mean state, and the state after a cue to name its style."""
        question = self.ids(f"{self.styles[0]} or {self.styles[1]}?\n".capitalize(), opens=True)
        cue, start = self.ids("\nThis is"), len(question)
        rows = [[*question, *self.ids(text), *cue] for text in texts]
        features = torch.zeros(len(texts), len(self.probe) - 1)
        nats = torch.full((len(texts),), torch.nan)
        with self.using(adapter=False):
            for batch in batches_by_length(rows, _BATCH):
                states = self.states([rows[index] for index in batch])
                ends = [max(len(rows[index]) - len(cue), start + 1) for index in batch]
                for index, row, end in zip(batch, states, ends, strict=True):
                    pooled = [row[start:end].float().mean(0), row[len(rows[index]) - 1].float()]
                    features[index] = torch.cat(pooled).cpu()
                if fluency:
                    spans = [(start, end) for end in ends]
                    losses = self._losses(states, [rows[index] for index in batch], spans)
                    nats[batch] = torch.stack([loss.mean() for loss in losses]).cpu()
        return Readings(features, nats)

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        return self.probed(self.read(texts).features).tolist()

    def probed(self, features: Tensor) -> Tensor:
        """The probe's logit of the second style, for each row of features."""
        probe = self.probe.float().cpu()
        return features @ probe[:-1] + probe[-1]

    def _losses(
        self, states: Tensor, rows: Sequence[Sequence[int]], spans: Sequence[tuple[int, int]]
    ) -> tuple[Tensor, ...]:
        """For each row, -log p of each of its tokens from the span's start to its end."""
        before = [row[start - 1 : end - 1] for row, (start, end) in zip(states, spans, strict=True)]
        tokens = [i for row, (start, end) in zip(rows, spans, strict=True) for i in row[start:end]]
        logits = self.head(torch.cat(before)).float()
        losses = F.cross_entropy(logits, torch.tensor(tokens).to(self.device), reduction="none")
        return losses.split([end - start for start, end in spans])


class TrainableStudent(Student):
    def __init__(
        self,
        model: Any,
        tokenizer: Tokenizer,
        styles: Sequence[str],
        shape: LoraSettings,
        bfloat16: bool,
    ) -> None:
        self.bfloat16 = bfloat16 and has_bfloat16(model.device)
        model.to(torch.bfloat16 if self.bfloat16 else torch.float32)
        model.set_attn_implementation("eager")  # On short lines its backward pass is far faster.
        super().__init__(model, tokenizer, OutputLayer.of(model), styles)
        self.adapter = inject(model, shape)
        """The trained weights and the probe, which are all that a checkpoint stores."""
        self.probe = torch.zeros(2 * model.config.hidden_size + 1)
        self.adapter.register_buffer(PROBE, self.probe)
        self._layers = [layer for layer in model.modules() if hasattr(layer, "lora_A")]

    @contextmanager
    def using(self, adapter: bool) -> Iterator[None]:
        for layer in self._layers:
            layer.enable_adapters(adapter)
        with fast_products(self.device, self.bfloat16):
            yield


class ServedStudent(Student):
    def __init__(
        self,
        shared: SharedBase,
        weights: Mapping[str, Tensor],
        shape: LoraSettings,
        styles: Sequence[str],
    ) -> None:
        """Weights that are not an adapter for this base raise `KeyError` or `ValueError`."""
        if weights[PROBE].shape != (2 * shared.model.config.hidden_size + 1,):
            raise ValueError("its probe has the wrong length")
        super().__init__(
            shared.model, shared.tokenizer, lambda x: capped(shared.head(x), shared.cap), styles
        )
        self.probe, self._layers = weights[PROBE], shared.adapted(weights, shape)

    def using(self, adapter: bool) -> AbstractContextManager[None]:
        return running(self._layers if adapter else {})
