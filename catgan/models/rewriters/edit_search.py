"""How the `edit` model rewrites: one small edit at a time, for as long as an edit is worth it.

Each round cuts spans around the words that most carry the source style, has the filler propose
what could stand there in the target style, and keeps the sentence with the best score.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from operator import itemgetter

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
"""The spans to cut, as offsets from a marker. The empty ones make room for a word such as "not"."""
_IMPOSSIBLE = -1e3
"""A fill with a lower log-probability than this only pads the beam."""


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
    """How many edits of a sentence the generator scores in one round."""
    leaning: Share = 0.4
    """How far a word's share goes by its counts alone. The regression spreads a word's weight
    over its neighbours, and so overlooks the second of "friendly and helpful"."""
    marker_share: Weight = 1.0
    """A word whose share of the source style is above this is a marker."""
    style: Weight = 2.5
    margin: Weight = 3.75
    """Looking more like the target style earns little beyond this logit."""
    leftover: Weight = 6.5
    """The cost of each marker that is left, times the root of its share beyond `marker_share`."""
    rarity: Weight = 0.6
    """The reward for keeping a word, times the log of its rank. It offsets stock phrases' lead."""
    content: Weight = 4.5
    """The cost of removing a word that carries no style."""
    length: Weight = 3.0
    """The reward for each word, since the generator prefers any shorter sentence."""
    addition: Weight = 2.5
    likeness: Weight = 10.0
    """The reward for new words whose embeddings are like the old ones', as opposites' are."""
    unpaired: Weight = 4.0
    """The cost of only adding words, or only removing them, unless they are negations."""


@dataclass(frozen=True)
class Hypothesis:
    """A source sentence with the edits so far."""

    ids: tuple[int, ...]
    origins: tuple[int | None, ...]
    """Each token's position in the source; None for a new one."""
    target: int
    cost: float = 0.0
    """The cost of the edits so far, in nats."""

    @classmethod
    def of(cls, ids: Sequence[int], target: int) -> "Hypothesis":
        return cls(tuple(ids), tuple(range(len(ids))), target)

    def spliced(self, start: int, end: int, fill: Sequence[int]) -> "Hypothesis":
        """This hypothesis with `fill` in place of the tokens from `start` to `end`."""
        ids = (*self.ids[:start], *fill, *self.ids[end:])
        origins = (*self.origins[:start], *[None] * len(fill), *self.origins[end:])
        return replace(self, ids=ids, origins=origins)


def _among(ids: Tensor, tokens: set[int]) -> Tensor:
    return torch.isin(ids, ids.new_tensor(list(tokens)))


class EditSearch:
    """A greedy search over edits. A margin is a classifier's logit for the target style."""

    def __init__(self, editor: Editor, vocabulary: Vocabulary, settings: SearchSettings) -> None:
        self.editor, self.vocabulary, self.settings = editor, vocabulary, settings
        self.device = editor.generator.device
        marks = {i for i, token in enumerate(vocabulary.tokens) if not any(map(str.isalnum, token))}
        self.fixed = {UNKNOWN, *marks, *vocabulary.encode([NUMBER])}
        """Tokens that are never removed or added."""
        self.negations = set(vocabulary.encode(NEGATIONS)) - {UNKNOWN}
        self.verbs = set(vocabulary.encode(FORMS_OF_BE)) - {UNKNOWN}
        """These never count as markers: complaints favour the past tense, which a rewrite keeps."""
        self.embeddings = F.normalize(editor.generator.words.weight.detach(), dim=1).cpu().numpy()

    def _batch(self, hypotheses: Sequence[Hypothesis]) -> tuple[Tensor, Tensor]:
        """The hypotheses' padded ids, and their target styles."""
        ids = pad([hypothesis.ids for hypothesis in hypotheses]).to(self.device)
        return ids, ids.new_tensor([hypothesis.target for hypothesis in hypotheses])

    def _attributions(self, hypotheses: Sequence[Hypothesis]) -> Tensor:
        """How much each token marks the source style, here and wherever it is used."""
        (ids, targets), markers = self._batch(hypotheses), self.editor.markers
        negated = F.pad(_among(ids[:, :-1], self.negations), (1, 0))
        leanings = markers.leanings[ids].masked_fill(negated, 0)
        attributions = markers(ids).lerp(leanings, self.settings.leaning)
        return attributions.masked_fill(_among(ids, self.verbs), 0) * (1 - 2 * targets[:, None])

    @torch.no_grad()
    def margins(self, hypotheses: Sequence[Hypothesis], linear_only: bool = False) -> Tensor:
        """Each one's logit of its target style: by the regression and the filler together."""
        ids, targets = self._batch(hypotheses)
        logits = self.editor.markers(ids).sum(1)
        if not linear_only:
            logits = (self.editor.filler.style_logit(ids) + logits) / 2
        return logits * (2 * targets - 1)

    def _style_scores(self, hypotheses: Sequence[Hypothesis], margins: Tensor) -> Tensor:
        """Each one's score for style, which a small margin, markers left and costly edits lower."""
        settings = self.settings
        costs = margins.new_tensor([hypothesis.cost for hypothesis in hypotheses])
        leftover = (self._attributions(hypotheses) - settings.marker_share).relu().sqrt().sum(1)
        shortfall = F.softplus(settings.margin - margins)
        return -settings.style * shortfall - settings.leftover * leftover - costs

    def _allowance(self, hypothesis: Hypothesis) -> float:
        """The nats that the generator may charge for a sentence's length and its rare words."""
        pairs = zip(hypothesis.ids, hypothesis.origins, strict=True)
        rarity = sum(math.log(token) for token, origin in pairs if origin is not None)
        return self.settings.length * len(hypothesis.ids) + self.settings.rarity * rarity

    def _scores(self, hypotheses: Sequence[Hypothesis]) -> tuple[list[float], list[float]]:
        """Each one's score for fluency and style together, and its margin."""
        nats = self.editor.generator.token_nll(*self._batch(hypotheses)).sum(1)
        fluency = nats.new_tensor(list(map(self._allowance, hypotheses))) - nats
        margins = self.margins(hypotheses)
        return (fluency + self._style_scores(hypotheses, margins)).tolist(), margins.tolist()

    @torch.no_grad()
    def rewrite(self, sources: Sequence[Hypothesis]) -> list[Hypothesis]:
        """The best edit of each source. Every source is edited, if any of its words can be."""
        settings, best = self.settings, list(sources)
        best_scores, active = [-math.inf] * len(best), list(range(len(best)))
        for _ in range(settings.rounds):
            shortlist = self._shortlist([best[row] for row in active]) if active else []
            if not shortlist:
                break
            scores, margins = self._scores([edit for _, edit in shortlist])
            improved = {}
            for (parent, edit), score, margin in zip(shortlist, scores, margins, strict=True):
                row = active[parent]
                if score > best_scores[row]:
                    best[row], best_scores[row], improved[row] = edit, score, margin
            if not improved:
                break
            strongest = self._attributions([best[row] for row in improved]).amax(1).tolist()
            active = [
                row
                for (row, margin), attribution in zip(improved.items(), strongest, strict=True)
                if margin < settings.margin or attribution > settings.marker_share
            ]
        return best

    def _shortlist(self, parents: Sequence[Hypothesis]) -> list[tuple[int, Hypothesis]]:
        """Each parent's index and most promising edits, by the filler and the regression alone."""
        proposals = self._proposals(parents)
        if not proposals:
            return []
        edits = [edit for _, edit, _ in proposals]
        scores = self._style_scores(edits, self.margins(edits, linear_only=True)).tolist()
        ranked: list[list[tuple[float, Hypothesis]]] = [[] for _ in parents]
        for (parent, edit, logprob), score in zip(proposals, scores, strict=True):
            ranked[parent].append((score + logprob, edit))
        return [
            (parent, edit)
            for parent, pairs in enumerate(ranked)
            for _, edit in nlargest(self.settings.shortlist, pairs, key=itemgetter(0))
        ]

    def _proposals(self, parents: Sequence[Hypothesis]) -> list[tuple[int, Hypothesis, float]]:
        """The filler's different edits, each with its parent's index and its log-probability."""
        (ids, targets), attributions = self._batch(parents), self._attributions(parents)
        # Other markers are hidden, or the filler would continue in the source style.
        hidden = ids.masked_fill(attributions > self.settings.marker_share, UNKNOWN).tolist()
        by_token, cuts, gapped = attributions.tolist(), [], []
        for index, parent in enumerate(parents):
            for start, end in self._spans(parent, by_token[index]):
                cuts.append((index, start, end))
                gapped.append([*hidden[index][:start], GAP, *hidden[index][end : len(parent.ids)]])
        if not cuts:
            return []
        styles = targets[[index for index, _, _ in cuts]]
        beams = self.editor.filler.fills(pad(gapped).to(self.device), styles, self.settings.beam)
        fills, logprobs = (tensor.tolist() for tensor in beams)
        likeliest: dict[tuple[int, tuple[int, ...]], tuple[int, Hypothesis, float]] = {}
        for row, (index, start, end) in enumerate(cuts):
            for tokens, logprob in zip(fills[row], logprobs[row], strict=True):
                fill = [token for token in tokens if token > END]
                edit = self._edit(parents[index], start, end, fill, by_token[index])
                if edit and logprob > likeliest.get((index, edit.ids), (_IMPOSSIBLE,))[-1]:
                    likeliest[index, edit.ids] = (index, edit, logprob)
        return list(likeliest.values())

    def _spans(
        self, parent: Hypothesis, attributions: Sequence[float]
    ) -> Iterator[tuple[int, int]]:
        """The spans to cut around the strongest markers. They hold only unedited words."""
        editable = [
            origin is not None and token not in self.fixed
            for token, origin in zip(parent.ids, parent.origins, strict=True)
        ]
        places = [place for place in range(len(editable)) if editable[place]]
        markers = nlargest(self.settings.markers, places, key=attributions.__getitem__)
        spans = {(marker + start, marker + end) for marker in markers for start, end in _SPANS}
        for start, end in sorted(spans):
            if start >= 0 and end <= len(editable) and all(editable[start:end]):
                yield start, end

    def _edit(
        self,
        parent: Hypothesis,
        start: int,
        end: int,
        fill: list[int],
        attributions: Sequence[float],
    ) -> Hypothesis | None:
        """The parent with `fill` in place of a span, or None if that is no edit we allow."""
        ids = parent.ids
        for verb in self.verbs.intersection(ids[start:end]):
            fill = [verb if token in self.verbs else token for token in fill]
        while fill and start < end and fill[0] == ids[start]:
            start, fill = start + 1, fill[1:]
        while fill and start < end and fill[-1] == ids[end - 1]:
            end, fill = end - 1, fill[:-1]
        removed, edit = list(ids[start:end]), parent.spliced(start, end, fill)
        if edit.ids == ids or self.fixed.intersection(fill) or self.fixed.issuperset(edit.ids):
            return None
        if fill and fill[-1] in ids[max(0, start - 2) : start] + ids[end : end + 2]:
            return None  # "rude and rude"
        for position in (start - 1, start + len(fill) - 1):
            edit = self._agreeing(edit, position)
        return replace(edit, cost=parent.cost + self._cost(removed, attributions[start:end], fill))

    def _cost(self, removed: list[int], attributions: Sequence[float], fill: list[int]) -> float:
        """The nats charged for adding words, for losing content, and for an unlike replacement."""
        settings = self.settings
        cost = settings.addition * len(fill)
        for token, attribution in zip(removed, attributions, strict=True):
            neutrality = min(1.0, max(0.0, 2 - 2 * attribution / settings.marker_share))
            cost += neutrality * (settings.content + settings.rarity * math.log(token))
        old, new = ([i for i in ids if i not in self.negations] for ids in (removed, fill))
        if old and new:
            cosines = (self.embeddings[old] @ self.embeddings[new].T).max(1)
            return cost + settings.likeness * float((0.5 - cosines).mean())
        return cost + settings.unpaired if old or new else cost

    def _agreeing(self, edit: Hypothesis, position: int) -> Hypothesis:
        """Make the word at this position suit the one after it, as "a" or "an" must."""
        if not 0 <= position < len(edit.ids) - 1 or edit.ids[position + 1] == UNKNOWN:
            return edit
        word, following = (self.vocabulary.tokens[i] for i in edit.ids[position : position + 2])
        fitting = form_before(word, following)
        if word == fitting or fitting not in self.vocabulary:
            return edit
        return edit.spliced(position, position + 1, self.vocabulary.encode([fitting]))
