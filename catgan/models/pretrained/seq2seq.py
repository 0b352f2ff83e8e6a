"""A pretrained T5 with an adapter. With the adapter it rewrites, and without it reads styles."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from catgan.device import fast_products
from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import LoraSettings, inject
from catgan.models.pretrained.linear import Product
from catgan.models.pretrained.serving import SharedModel, running

VERDICT = "verdict"
"""In a checkpoint: the direction in the decoder's first state that points to the second style,
and then a bias."""
_ROWS = 32
"""Sequences in one pass."""
_SPARE_TOKENS = 5


class Seq2Seq(ABC):
    def __init__(
        self, model: Any, tokenizer: Tokenizer, styles: Sequence[str], verdict: Tensor
    ) -> None:
        self.model, self.tokenizer, self.verdict = model, tokenizer, verdict
        self.device: torch.device = model.device
        self.styles = [name.replace("_", " ") for name in styles]
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A typed "</s>" is only text.

    @abstractmethod
    def using(self, adapter: bool) -> AbstractContextManager[object]:
        """Within it, passes go through the base with its adapter, or without."""

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [one.ids for one in self.tokenizer.encode_batch_fast(list(texts))]

    def can_write(self, word: str) -> bool:
        """Whether the base has tokens for all of it. It has none for emoji."""
        return self.tokenizer.decode(self.ids([word])[0]).strip() == word

    def _inputs(self, rows: Sequence[Sequence[int]]) -> dict[str, Tensor]:
        ids = pad_sequence(list(map(torch.tensor, rows)), True, -1).to(self.device)
        return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}

    def _batches(self, texts: Sequence[str], size: int) -> Iterator[tuple[list[int], Any]]:
        """Texts of like length: their places, and the model's inputs."""
        rows = self.ids(texts)
        for places in torch.tensor(list(map(len, rows))).argsort(stable=True).split(size):
            if len(places):
                yield places.tolist(), self._inputs([rows[i] for i in places])

    @torch.no_grad()
    def meanings(self, words: Sequence[str]) -> Tensor:
        """The mean of the untuned encoder's states on each."""
        found = torch.zeros(len(words), self.model.config.d_model)
        with self.using(adapter=False):
            for places, inputs in self._batches(words, 4 * _ROWS):
                states, mask = self.model.encoder(**inputs)[0], inputs["attention_mask"][..., None]
                found[places] = ((states * mask).sum(1) / mask.sum(1)).float().cpu()
        return found

    @torch.no_grad()
    def answers(self, texts: Sequence[str]) -> Tensor:
        """The untuned decoder's state as it is about to say which style each text has."""
        model, (first, second) = self.model, self.styles
        found = torch.zeros(len(texts), model.config.d_model)
        questions = [f"Is this {first} or {second}? {text}" for text in texts]
        with self.using(adapter=False):
            for places, inputs in self._batches(questions, _ROWS):
                start = torch.full((len(places), 1), model.config.decoder_start_token_id)
                states = model.decoder(
                    input_ids=start.to(self.device),
                    encoder_hidden_states=model.encoder(**inputs)[0],
                    encoder_attention_mask=inputs["attention_mask"],
                    use_cache=False,
                )[0]
                found[places] = states[:, 0].float().cpu()
        return found

    def logits(self, texts: Sequence[str]) -> list[float]:
        """For each text, the logit of the second style."""
        verdict = self.verdict.float().cpu()
        return (self.answers(texts) @ verdict[:-1] + verdict[-1]).tolist()

    def nats(self, prompts: Sequence[str], targets: Sequence[str]) -> Tensor:
        """-log p of each target."""
        labels = pad_sequence(list(map(torch.tensor, self.ids(targets))), True, -100)
        labels, model = labels.to(self.device), self.model
        fed = model.prepare_decoder_input_ids_from_labels(labels)
        with self.using(adapter=True):
            inputs = self._inputs(self.ids(prompts))
            logits = model(**inputs, decoder_input_ids=fed, use_cache=False).logits
        nats = F.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
        return nats.view_as(labels).sum(1)

    @torch.no_grad()
    def write(self, prompts: Sequence[str], beams: int) -> list[list[tuple[str, float]]]:
        """For each prompt, the likeliest answers that end, with their log-probabilities."""
        found: list[list[tuple[str, float]]] = [[] for _ in prompts]
        with self.using(adapter=True):
            for places, inputs in self._batches(prompts, max(1, 2 * _ROWS // beams)):
                written = self.model.generate(
                    **inputs,
                    num_beams=beams,
                    num_return_sequences=beams,
                    length_penalty=0.0,
                    max_new_tokens=inputs["input_ids"].shape[1] + _SPARE_TOKENS,
                    return_dict_in_generate=True,
                    output_scores=True,
                )
                rows, scores = written.sequences.tolist(), written.sequences_scores.tolist()
                for index, (row, score) in enumerate(zip(rows, scores, strict=True)):
                    if self.model.config.eos_token_id in row:
                        found[places[index // beams]].append((self.tokenizer.decode(row), score))
        return found


class TrainableSeq2Seq(Seq2Seq):
    def __init__(
        self,
        model: Any,
        tokenizer: Tokenizer,
        styles: Sequence[str],
        shape: LoraSettings,
        bfloat16: bool,
    ) -> None:
        """Its verdict starts as the base's own odds of answering with either style's name."""
        super().__init__(model.float(), tokenizer, styles, torch.zeros(model.config.d_model + 1))
        first, second = model.lm_head.weight[[row[0] for row in self.ids(self.styles)]]
        scale = model.config.d_model**-0.5 if model.config.scale_decoder_outputs else 1
        self.verdict[:-1] = scale * (second - first).cpu()
        self.adapter, self.bfloat16 = inject(model, shape), bfloat16
        """All that a checkpoint stores."""
        self.adapter.register_buffer(VERDICT, self.verdict)
        self._layers = [layer for layer in model.modules() if hasattr(layer, "lora_A")]

    @contextmanager
    def using(self, adapter: bool) -> Iterator[None]:
        for layer in self._layers:
            layer.enable_adapters(adapter)
        with fast_products(self.device, self.bfloat16):
            yield


class SharedSeq2Seq(SharedModel):
    kind = base.SEQ2SEQ

    def __init__(self, wanted: base.Base, device: torch.device, product: Product) -> None:
        super().__init__(wanted, device, product)
        self.model.float()


class ServedSeq2Seq(Seq2Seq):
    def __init__(
        self,
        shared: SharedSeq2Seq,
        weights: Mapping[str, Tensor],
        shape: LoraSettings,
        styles: Sequence[str],
    ) -> None:
        """Weights that are not an adapter for this base raise `KeyError` or `ValueError`."""
        if weights[VERDICT].shape != (shared.model.config.d_model + 1,):
            raise ValueError("its verdict has the wrong length")
        super().__init__(shared.model, shared.tokenizer, styles, weights[VERDICT])
        self.precision, self._layers = shared.product.precision, shared.adapted(weights, shape)

    def using(self, adapter: bool) -> AbstractContextManager[None]:
        return running(self._layers if adapter else {})
