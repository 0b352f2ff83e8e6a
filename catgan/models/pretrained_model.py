"""The `TextGenerator` of a pretrained language model with an adapter."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from catgan.data.corpus import Split
from catgan.device import choose_device
from catgan.errors import CatGANError
from catgan.models.decoding.drafts import DraftedBatch
from catgan.models.decoding.subword_batch import (
    BatchOptions,
    SubwordBatch,
    forbid_after_opening,
    token_name,
)
from catgan.models.discriminators.reading import (
    Heads,
    ReadingDiscriminator,
    ReadingSettings,
    SentenceReader,
)
from catgan.models.pretrained.adapter import AdapterSettings
from catgan.models.pretrained.base import required_base
from catgan.models.pretrained.serving import ServedGenerator, SharedBase, shared_base
from catgan.models.text_generator import (
    DecodedSentence,
    SamplingOptions,
    SentenceKey,
    TextGenerator,
    check_opening,
    own_drafts,
    sentence_keys,
)
from catgan.storage import files
from catgan.storage.checkpoint import DISCRIMINATOR, MANIFEST, Checkpoint, load_network


class PretrainedModel(TextGenerator):
    """Loading one fetches its base, if this machine lacks it."""

    slow = True
    scored_sentences = 400
    """`score` reads a fixed random sample of this many, because scoring is slow."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        manifest, self.base = self.manifest, required_base(checkpoint)
        shape = checkpoint.settings("adapter", AdapterSettings)
        with files.reading(checkpoint.folder / MANIFEST):
            longest = int(manifest.training["max_subwords"])
        shared = shared_base(self.base, choose_device(device))
        weights = checkpoint.weights()
        with files.reading(checkpoint.weights_path):
            self.network = ServedGenerator(
                shared, weights, shape, self.categories, manifest.tokenizer, longest
            )
        if drafts := own_drafts(checkpoint):
            self.drafts = drafts
            self._load_discriminator(shared, device)

    def _load_discriminator(self, shared: SharedBase, device: str) -> None:
        shape = self.checkpoint.settings("discriminator", ReadingSettings)
        reader, categories = SentenceReader(shared, shape.layers), self.categories
        heads = load_network(
            self.checkpoint, lambda: Heads(reader.size, len(categories)), device, DISCRIMINATOR
        )
        self.discriminator = ReadingDiscriminator(reader, heads, categories, shape.category_weight)

    def with_classifier_of(self, other: TextGenerator) -> "PretrainedModel":
        """This model, with as many drafts as `other`, ranked by the category head of `other` alone.

        That head is a plain classifier of real text, so this is the control for `other`.
        """
        if other.discriminator is None or other.categories != self.categories:
            raise CatGANError("A classifier must come from a catgan-lm of the same categories.")
        control = copy.copy(self)
        control.discriminator = replace(other.discriminator, real_weight=0.0)
        control.drafts = other.drafts
        return control

    def _opening_text(self, text: object) -> str:
        """Typed opening words on one line, capitalised as the training sentences were."""
        words = check_opening(text).split()
        if words and words[0].islower() and not self.manifest.tokenizer.characters:
            words[0] = words[0][0].upper() + words[0][1:]
        return " ".join(words)

    def opening(self, text: object) -> list[str]:
        return self.manifest.tokenizer.tokenize(self._opening_text(text))

    def _batch_options(self, options: SamplingOptions) -> BatchOptions:
        opening = self._opening_text(options.prefix)
        return BatchOptions(self.network, opening, options.alternatives, options.truncation)

    def batch_size(self, options: SamplingOptions) -> int:
        return max(1, self._batch_options(options).batch_size // self.drafts_for(options))

    def start_batch(
        self, keys: Sequence[SentenceKey], temperatures: Sequence[float], options: SamplingOptions
    ) -> SubwordBatch | DraftedBatch:
        shared, drafts = self._batch_options(options), self.drafts_for(options)
        if self.discriminator is None or drafts == 1:
            return SubwordBatch(shared, keys, temperatures)
        judge = self.checkpoint.judge
        return DraftedBatch(shared, keys, temperatures, drafts, self.discriminator, judge)

    def write(
        self, categories: Sequence[int], n: int, options: SamplingOptions
    ) -> Iterator[list[DecodedSentence]]:
        keys, size = sentence_keys(categories, n, options), self.batch_size(options)
        while batch := list(islice(keys, size)):
            yield self.start_batch(batch, [options.temperature] * len(batch), options).finished()

    def score(self, text: Split) -> list[tuple[Tensor, Tensor]]:
        return self.network.sentence_nll(text, self.scored_sentences)

    def _logits(self, category: str, prefix: str) -> tuple[Sequence[str], Tensor]:
        return self._recent_logits(self._index(category), *self._opening_text(prefix).split())

    def next_logits(self, category: int, *opening: str) -> tuple[Sequence[str], Tensor]:
        """`opening` is words as typed. What follows is a subword, which may only begin a word."""
        network, text = self.network, " ".join(opening)
        ids = [*network.prompts[category].tolist(), *network.subwords.encode([text])[0]]
        logits = network.logits(network.states(torch.tensor([ids], device=network.device))[:, -1])
        logits = logits[0].cpu().clone()
        forbid_after_opening(network, text, logits)
        return list(map(token_name, network.spellings)), logits
