"""The network of a rewriter that release 5b227f5 trained: a T5 with an adapter.

No method trains one. This module lets a stored one open and rewrite.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.serving import SharedModel, running

ARCHITECTURE = "pretrained-rewriter"
_BEAMS, _SPARE_TOKENS = 12, 5


class SharedT5(SharedModel):
    kind = base.SEQ2SEQ


class T5Rewriter:
    def __init__(
        self,
        shared: SharedT5,
        weights: Mapping[str, Tensor],
        shape: LoraSettings,
        styles: Sequence[str],
    ) -> None:
        """Weights that are not an adapter for this base raise `KeyError` or `ValueError`."""
        self.model, self.tokenizer = shared.model, shared.tokenizer
        self.styles = [name.replace("_", " ") for name in styles]
        self._layers, self._probe = shared.adapted(weights, shape), weights["verdict"].float()
        if self._probe.shape != (self.model.config.d_model + 1,):
            raise ValueError("its probe has the wrong length")

    def _inputs(self, texts: Sequence[str]) -> dict[str, Tensor]:
        rows = [torch.tensor(self.tokenizer.encode(text).ids) for text in texts]
        ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(self.model.device)
        return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}

    @torch.no_grad()
    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """By a probe on the untuned decoder's state as it is about to name the text's style."""
        first, second = self.styles
        inputs = self._inputs([f"Is this {first} or {second}? {text}" for text in texts])
        start = torch.full((len(texts), 1), self.model.config.decoder_start_token_id)
        with running({}):
            states = self.model.decoder(
                input_ids=start.to(self.model.device),
                encoder_hidden_states=self.model.encoder(**inputs)[0],
                encoder_attention_mask=inputs["attention_mask"],
                use_cache=False,
            )[0]
        return (states[:, 0].cpu() @ self._probe[:-1] + self._probe[-1]).tolist()

    def rewrite(self, texts: Sequence[str], targets: Sequence[int]) -> list[str | None]:
        return list(map(self._best_beam, texts, targets))

    @torch.no_grad()
    def _best_beam(self, text: str, target: int) -> str | None:
        """The likeliest beam that the probe finds flipped, or else the likeliest."""
        inputs = self._inputs([f"Make it {self.styles[target]}: {text}"])
        if self.tokenizer.token_to_id("<unk>") in inputs["input_ids"][0].tolist():
            return None  # T5 would drop what it cannot spell.
        with running(self._layers):
            rows = self.model.generate(
                **inputs,
                num_beams=_BEAMS,
                num_return_sequences=_BEAMS,
                length_penalty=0.0,
                max_new_tokens=inputs["input_ids"].shape[1] + _SPARE_TOKENS,
            )
        beams = [self.tokenizer.decode(row).strip() for row in rows.tolist()]
        logits = zip(beams, self.style_logits(beams), strict=True)
        return next((beam for beam, logit in logits if (logit > 0) == target), beams[0])
