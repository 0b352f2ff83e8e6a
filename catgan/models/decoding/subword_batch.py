"""A batch of sentences that a pretrained generator writes one subword at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from catgan.data.text.detokenize import Piece
from catgan.data.text.tokens import is_unspaced
from catgan.data.vocabulary import END, RESERVED
from catgan.models.decoding.choice import Chooser
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.generators.pretrained import PretrainedGenerator
from catgan.models.pretrained.output_layer import OutputLayer
from catgan.models.pretrained.subwords import by_word
from catgan.models.text_generator import DecodedSentence, Shares

_IMPOSSIBLE = -1e4
_CACHED_TOKENS = 10_000
"""The most tokens whose keys and values a batch may have to hold, which bounds its memory."""


@dataclass(frozen=True)
class BatchOptions:
    """The generator and the sampling options that all sentences of a batch share."""

    generator: PretrainedGenerator
    opening: str = ""
    alternatives: int = 0
    truncation: Truncation = NONE

    @property
    def batch_size(self) -> int:
        opening = self.generator.subwords.encode([self.opening])[0]
        return min(256, max(1, _CACHED_TOKENS // (len(opening) + self.generator.max_subwords)))


def token_name(spelling: str) -> str:
    """A subword as a list of alternatives shows it."""
    return RESERVED[END] if spelling == "\n" else spelling.strip() or "␣"


class SubwordBatch:
    """Sentences with the same tokens so far share a row of the cache. Ended ones have no row."""

    def __init__(
        self, options: BatchOptions, keys: Sequence[tuple[int, ...]], temperatures: Sequence[float]
    ) -> None:
        """Each key is a `SentenceKey`, to which a later draft adds its number."""
        from catgan.models.decoding.key_value_cache import KeyValueCache  # noqa: PLC0415 - slow

        self.options, self.generator = options, options.generator
        generator, columns = self.generator, len(self.generator.writable)
        noise = sentence_noise(keys, generator.max_subwords, columns)
        self._chooser = Chooser(noise, (), min(options.alternatives, columns), options.truncation)
        self._ids = torch.full(noise.shape[:2], -1)
        self._position = 0
        # `rows` are the unfinished sentences, and `_state_rows` the cache's row for each.
        self.rows = torch.arange(len(keys))
        conditions = torch.tensor([(key[1], t) for key, t in zip(keys, temperatures, strict=True)])
        conditions, self._state_rows = conditions.unique(dim=0, return_inverse=True)
        self._temperatures, self._origins = conditions[:, 1:].float(), self._state_rows.tolist()
        self._opening = generator.subwords.encode([options.opening])[0]
        given = torch.tensor(self._opening, dtype=torch.long).expand(len(conditions), -1)
        self._tokens = torch.cat([generator.prompts[conditions[:, 0].long()], given], 1)
        length = self._tokens.shape[1] + generator.max_subwords
        self._cache = KeyValueCache(generator.model.config, len(keys), length)
        self._opening_chances: list[list[tuple[float, Shares]]] = [[] for _ in conditions]

    @torch.inference_mode()
    def step(self) -> None:
        """Add a subword to every unfinished sentence."""
        generator, position = self.generator, self._position
        states = generator.states(self._tokens.to(generator.device), self._cache)
        logits = generator.logits(states[:, -1]).cpu()
        if position:
            after_blank = generator.blank[generator.columns[self._tokens[:, 0]]]
            if after_blank.any():
                logits.masked_fill_(after_blank[:, None] & generator.blank, _IMPOSSIBLE)
        else:
            self._read_opening(states[:, -1 - len(self._opening) : -1])
            forbid_after_opening(generator, self.options.opening, logits)
        chosen = self._chooser.choose(
            position, self.rows, logits.div_(self._temperatures), self._state_rows
        )
        self._ids[self.rows, position] = chosen
        self._position += 1
        going = (chosen != generator.end) & (self._position < generator.max_subwords)
        self.rows, self._state_rows = self.rows[going], self._state_rows[going]
        if len(self.rows):
            # A key stands for a state and the token that follows it, which make the next state.
            width = len(generator.writable)
            keys, places = (self._state_rows * width + chosen[going]).unique(return_inverse=True)
            order = self._cache.descend(keys // width)
            keys, self._state_rows = keys[order], order.argsort()[places]
            self._tokens = generator.writable[keys % width, None]
            self._temperatures = self._temperatures[keys // width]

    def abandon(self, rows: range) -> None:
        going = (self.rows < rows.start) | (self.rows >= rows.stop)
        self.rows, self._state_rows = self.rows[going], self._state_rows[going]

    def finished(self) -> list[DecodedSentence]:
        while len(self.rows):
            self.step()
        return self.written(range(len(self._ids)))

    def columns(self) -> list[list[int]]:
        """Each sentence's output columns so far, with that of its end mark if it has ended."""
        return [[column for column in row if column >= 0] for row in self._ids.tolist()]

    def tokens(self) -> list[list[int]]:
        """Each sentence so far in the base's tokens, without its end mark."""
        writable, end = self.generator.writable, self.generator.end
        rows = ([column for column in row if column != end] for row in self.columns())
        return [writable[columns].tolist() for columns in rows]

    def _read_opening(self, states: Tensor) -> None:
        """Record the chance of each opening token, even of one that the model may not write."""
        generator = self.generator
        for token, state in zip(self._opening, states.unbind(1), strict=True):
            logits, column = generator.logits(state), int(generator.columns[token])
            if column < 0:
                output = OutputLayer.of(generator.model, torch.tensor([token]), torch.float32)
                logits = torch.cat([logits, output(state)], 1)
            tempered = logits.cpu() / self._temperatures
            shares = self.options.truncation.apply(
                tempered[:, : len(generator.writable)].softmax(1)
            )
            top = shares.topk(self._chooser.alternatives)
            columns = (tempered.log_softmax(1)[:, column], top.indices, top.values)
            for given, logprob, *likeliest in zip(
                self._opening_chances, *map(Tensor.tolist, columns), strict=True
            ):
                given.append((logprob, self._shares(*likeliest)))

    def _shares(self, columns: list[int], shares: list[float]) -> Shares:
        spellings = self.generator.spellings
        return [(token_name(spellings[c]), p) for c, p in zip(columns, shares, strict=True) if p]

    def written(self, rows: range, explained: bool = True) -> list[DecodedSentence]:
        """The sentences so far, once a step has been taken. Any thread may ask."""
        chooser, part = self._chooser, (slice(rows.start, rows.stop), slice(self._position))
        tables = (self._ids, chooser.logprobs, chooser.top_ids, chooser.top_probabilities)
        by_row = zip(rows, *(table[part].tolist() for table in tables), strict=True)
        return [self._sentence(explained, *values) for values in by_row]

    def _sentence(
        self,
        explained: bool,
        row: int,
        columns: list[int],
        logprobs: list[float],
        top_ids: list[list[int]],
        top_shares: list[list[float]],
    ) -> DecodedSentence:
        """One row in the corpus's words. A word's chance is the product of its subwords'."""
        generator, given = self.generator, self._opening_chances[self._origins[row]]
        columns = [column for column in columns if column not in (-1, generator.end)]
        spelled = generator.subwords.spell([*self._opening, *generator.writable[columns].tolist()])
        text = "".join(spelled)
        words = generator.tokenizer.spans(text)
        groups = by_word(spelled, words)
        logprobs = [*(logprob for logprob, _ in given), *logprobs]
        alternatives = []
        if explained and self.options.alternatives:
            by_subword = [*(shares for _, shares in given), *map(self._shares, top_ids, top_shares)]
            alternatives = [by_subword[group[0]] if group else [] for group in groups]
        ends = [words[0].start if words else 0, *(word.end for word in words)]
        return DecodedSentence(
            tokens=[word.token for word in words],
            logprobs=[round(sum(logprobs[i] for i in group), 4) for group in groups],
            nats=-sum(logprobs),
            scored=len(words) + 1,
            alternatives=alternatives,
            pieces=[
                Piece(text[end : word.start], text[word.start : word.end])
                for end, word in zip(ends, words, strict=False)
            ],
        )


def forbid_after_opening(generator: PretrainedGenerator, opening: str, logits: Tensor) -> None:
    """Mask the first logits, so that no sentence is empty or lengthens its last opening word."""
    if not opening:
        logits[..., generator.end] = _IMPOSSIBLE
    elif opening[-1].isalnum() and not is_unspaced(opening):
        logits.masked_fill_(generator.continuing, _IMPOSSIBLE)
