"""How the `edit` model rewrites: one small edit at a time, for as long as an edit is worth it.

Each round cuts spans around the words that most carry the source style, has the filler propose
what could stand there in the target style, and keeps the sentence with the best score.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import pad
from catgan.data.text.english import FORMS_OF_BE, NEGATIONS, form_before
from catgan.data.text.tokens import NUMBER
from catgan.data.vocabulary import END, UNKNOWN, Vocabulary
from catgan.models.rewriters.editor import GAP, Editor
from catgan.settings import Count, Share, Weight, settings

_SPANS = ((0, 1), (-1, 1), (0, 2), (-2, 1), (-1, 2), (0, 0), (-1, -1))
"""Relative to a marker. The empty ones make room for a word such as "not"."""


@settings
class SearchSettings:
    """The weights are in nats of the generator's log-probability."""

    done: Weight = 2.0
    """Text whose logit for the target style is above this is left alone."""
    neutral: Weight = 2.0
    """Among several sentences, so is one whose logit for the source style is below this."""
    rounds: Count = 3
    markers: Count = 2
    beam: Count = 5
    shortlist: Count = 6
    """Edits of a sentence that the generator reads in one round."""
    leaning: Share = 0.4
    """How far a word's share goes by its counts alone. The regression spreads a word's weight
    over its neighbours, and so overlooks the second of "friendly and helpful"."""
    marker_share: Weight = 1.0
    """A word whose share of the source style is above this is a marker."""
    style: Weight = 2.5
    margin: Weight = 3.75
    """Looking more like the target style earns little beyond this logit."""
    leftover: Weight = 6.5
    """For each marker still in the sentence, by the root of its share beyond `marker_share`."""
    rarity: Weight = 0.6
    """For keeping a word, by the log of its rank, since the generator prefers any stock phrase."""
    content: Weight = 4.5
    """For removing a word that carries no style."""
    length: Weight = 3.0
    """Given back for each word, since the generator prefers any shorter sentence."""
    addition: Weight = 2.5
    likeness: Weight = 10.0
    """For new words that are used like the old ones, as opposites are."""
    unpaired: Weight = 4.0
    """For only adding words, or only removing them, unless they are negations."""


@dataclass(frozen=True)
class Draft:
    ids: tuple[int, ...]
    origins: tuple[int | None, ...]
    """Each token's position in the source; None for a new one."""
    target: int
    cost: float = 0.0
    """Of the edits so far."""

    @classmethod
    def of(cls, ids: Sequence[int], target: int) -> "Draft":
        return cls(tuple(ids), tuple(range(len(ids))), target)


def _among(ids: Tensor, tokens: set[int]) -> Tensor:
    return torch.isin(ids, ids.new_tensor(list(tokens)))


class EditSearch:
    def __init__(self, editor: Editor, vocabulary: Vocabulary, settings: SearchSettings) -> None:
        self.editor, self.vocabulary, self.settings = editor, vocabulary, settings
        self.device = editor.generator.device
        marks = {i for i, token in enumerate(vocabulary.tokens) if not any(map(str.isalnum, token))}
        self.fixed = {UNKNOWN, *marks, *vocabulary.encode([NUMBER])}
        """Tokens that are never removed or added."""
        self.negations = set(vocabulary.encode(NEGATIONS)) - {UNKNOWN}
        self.verbs = set(vocabulary.encode(FORMS_OF_BE)) - {UNKNOWN}
        """Complaints tend to be in the past tense, but a rewrite keeps its tense."""
        self.meanings = F.normalize(editor.generator.words.weight.detach(), dim=1).cpu().numpy()

    def _ids(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return pad(rows).to(self.device)

    def _towards(self, drafts: Sequence[Draft]) -> Tensor:
        return torch.tensor([2.0 * draft.target - 1 for draft in drafts], device=self.device)

    def _shares(self, drafts: Sequence[Draft]) -> Tensor:
        """How much each token marks the source style, here and wherever it is used."""
        ids, markers = self._ids([draft.ids for draft in drafts]), self.editor.markers
        negated = F.pad(_among(ids[:, :-1], self.negations), (1, 0))
        leanings = markers.leanings[ids].masked_fill(negated, 0)
        shares = markers(ids).lerp(leanings, self.settings.leaning)
        return -shares.masked_fill(_among(ids, self.verbs), 0) * self._towards(drafts)[:, None]

    def _linear_margins(self, drafts: Sequence[Draft]) -> Tensor:
        ids = self._ids([draft.ids for draft in drafts])
        return self.editor.markers(ids).sum(1) * self._towards(drafts)

    @torch.no_grad()
    def margins(self, drafts: Sequence[Draft]) -> Tensor:
        """The logit of the target style, by the regression and the network together."""
        network = self.editor.filler.style_logit(self._ids([draft.ids for draft in drafts]))
        return (network * self._towards(drafts) + self._linear_margins(drafts)) / 2

    def _style_score(self, drafts: Sequence[Draft], margins: Tensor | None = None) -> Tensor:
        s, shares = self.settings, self._shares(drafts)
        margins = self._linear_margins(drafts) if margins is None else margins
        costs = torch.tensor([draft.cost for draft in drafts], device=self.device)
        leftover = (shares - s.marker_share).relu().sqrt().sum(1)
        return -s.style * F.softplus(s.margin - margins) - s.leftover * leftover - costs

    def _allowance(self, draft: Draft) -> float:
        """The nats that the generator may charge for a sentence's length and its rare words."""
        pairs = zip(draft.ids, draft.origins, strict=True)
        rarity = sum(math.log(token) for token, origin in pairs if origin is not None)
        return self.settings.length * len(draft.ids) + self.settings.rarity * rarity

    def _scores(self, drafts: Sequence[Draft]) -> tuple[list[float], list[float]]:
        ids = self._ids([draft.ids for draft in drafts])
        targets = torch.tensor([draft.target for draft in drafts], device=self.device)
        allowed = torch.tensor(list(map(self._allowance, drafts)), device=self.device)
        fluency = allowed - self.editor.generator.token_nll(ids, targets).sum(1)
        margins = self.margins(drafts)
        return (fluency + self._style_score(drafts, margins)).tolist(), margins.tolist()

    @torch.no_grad()
    def rewrite(self, sources: Sequence[Draft]) -> list[Draft]:
        """Every source is edited at least once, if any word of it can be."""
        s, drafts = self.settings, list(sources)
        scores = [-float("inf")] * len(drafts)
        active = list(range(len(drafts)))
        for _ in range(s.rounds if drafts else 0):
            owners, candidates = self._shortlist([drafts[index] for index in active])
            if not candidates:
                break
            margins = {}
            for owner, draft, score, margin in zip(
                owners, candidates, *self._scores(candidates), strict=True
            ):
                index = active[owner]
                if score > scores[index]:
                    drafts[index], scores[index], margins[index] = draft, score, margin
            if not margins:
                break
            strongest = self._shares([drafts[index] for index in margins]).amax(1).tolist()
            active = [
                index
                for (index, margin), share in zip(margins.items(), strongest, strict=True)
                if margin < s.margin or share > s.marker_share
            ]
            if not active:
                break
        return drafts

    def _shortlist(self, drafts: Sequence[Draft]) -> tuple[list[int], list[Draft]]:
        """The most promising edits of each draft, by the filler and the regression alone."""
        s, shares = self.settings, self._shares(drafts).tolist()
        cuts = [
            (owner, start, end)
            for owner, draft in enumerate(drafts)
            for start, end in self._spans(draft, shares[owner])
        ]
        if not cuts:
            return [], []
        # Other markers are hidden, or the filler would continue in the source style.
        neutral = [
            [UNKNOWN if share > s.marker_share else i for i, share in zip(d.ids, row, strict=False)]
            for d, row in zip(drafts, shares, strict=True)
        ]
        gapped = self._ids(
            [[*neutral[o][:start], GAP, *neutral[o][end:]] for o, start, end in cuts]
        )
        targets = torch.tensor([drafts[owner].target for owner, _, _ in cuts], device=self.device)
        fills, logprobs = self.editor.filler.fills(gapped, targets, s.beam)
        found: dict[tuple[int, tuple[int, ...]], tuple[Draft, float]] = {}
        for (owner, start, end), rows, chances in zip(
            cuts, fills.tolist(), logprobs.tolist(), strict=True
        ):
            for row, chance in zip(rows, chances, strict=True):
                fill = [token for token in row if token > END]
                edited = self._edit(drafts[owner], start, end, fill, shares[owner])
                if edited and chance > found.get((owner, edited.ids), (None, -1e3))[1]:
                    found[owner, edited.ids] = (edited, chance)
        if not found:
            return [], []
        promise = self._style_score([draft for draft, _ in found.values()]).tolist()
        ranked: list[list[tuple[float, Draft]]] = [[] for _ in drafts]
        for ((owner, _), (draft, chance)), score in zip(found.items(), promise, strict=True):
            ranked[owner].append((score + chance, draft))
        best = [sorted(rows, key=lambda row: -row[0])[: s.shortlist] for rows in ranked]
        return [o for o, rows in enumerate(best) for _ in rows], [
            d for rows in best for _, d in rows
        ]

    def _spans(self, draft: Draft, shares: Sequence[float]) -> Iterator[tuple[int, int]]:
        free = [
            origin is not None and token not in self.fixed
            for token, origin in zip(draft.ids, draft.origins, strict=True)
        ]
        markers = sorted((i for i, ok in enumerate(free) if ok), key=lambda i: -shares[i])
        spans = {(i + a, i + b) for i in markers[: self.settings.markers] for a, b in _SPANS}
        for start, end in sorted(spans):
            if start >= 0 and end <= len(free) and all(free[start:end]):
                yield start, end

    def _edit(
        self, draft: Draft, start: int, end: int, fill: list[int], shares: Sequence[float]
    ) -> Draft | None:
        """The draft with `fill` in place of a span, or None if that is no edit we allow."""
        for verb in self.verbs.intersection(draft.ids[start:end]):
            fill = [verb if token in self.verbs else token for token in fill]
        while fill and start < end and fill[0] == draft.ids[start]:
            start, fill = start + 1, fill[1:]
        while fill and start < end and fill[-1] == draft.ids[end - 1]:
            end, fill = end - 1, fill[:-1]
        removed = list(draft.ids[start:end])
        ids = (*draft.ids[:start], *fill, *draft.ids[end:])
        if not (fill or removed) or self.fixed.intersection(fill) or self.fixed.issuperset(ids):
            return None
        if fill and fill[-1] in draft.ids[max(0, start - 2) : start] + draft.ids[end : end + 2]:
            return None  # "rude and rude"
        cost = self._cost(removed, shares[start:end], fill)
        origins = (*draft.origins[:start], *[None] * len(fill), *draft.origins[end:])
        edited = Draft(ids, origins, draft.target, draft.cost + cost)
        for position in (start - 1, start + len(fill) - 1):
            edited = self._agree(edited, position)
        return edited

    def _cost(self, removed: list[int], shares: Sequence[float], fill: list[int]) -> float:
        s = self.settings
        cost = s.addition * len(fill)
        for token, share in zip(removed, shares, strict=True):
            plain = min(1.0, max(0.0, 2 - 2 * share / s.marker_share))
            cost += plain * (s.content + s.rarity * math.log(token))
        old, new = ([i for i in ids if i not in self.negations] for ids in (removed, fill))
        if old and new:
            return cost + s.likeness * float(
                (0.5 - (self.meanings[old] @ self.meanings[new].T).max(1)).mean()
            )
        return cost + s.unpaired * bool(old or new)

    def _agree(self, draft: Draft, position: int) -> Draft:
        """Make the word at this position suit the one after it."""
        if not 0 <= position < len(draft.ids) - 1 or draft.ids[position + 1] == UNKNOWN:
            return draft
        word, following = (self.vocabulary.tokens[i] for i in draft.ids[position : position + 2])
        fitting = form_before(word, following)
        if word == fitting or fitting not in self.vocabulary:
            return draft
        (token,) = self.vocabulary.encode([fitting])
        return replace(
            draft,
            ids=(*draft.ids[:position], token, *draft.ids[position + 1 :]),
            origins=(*draft.origins[:position], None, *draft.origins[position + 1 :]),
        )
