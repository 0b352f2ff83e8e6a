"""`edit`, our own transfer model: it changes only what carries the style, with no parallel text.

A likelihood-trained generator comes first; it later ranks rewrites by fluency. A regression then
gives each word its share of the style, and the filler learns to restore the spans around
stylistic words, told the style. Told the other style, it proposes opposites.
"""

import torch
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional as F

from catgan.data.batches import Encoded, pad
from catgan.data.vocabulary import END, PAD, UNKNOWN
from catgan.evaluation.measure import draw_samples
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.common.checks import check_transfer
from catgan.methods.common.supervised import Schedule, Supervised
from catgan.methods.mle import Likelihood, MLESettings
from catgan.models.rewriters.edit_search import EditSearch, Hypothesis, SearchSettings
from catgan.models.rewriters.editor import GAP, MAX_FILL, Editor, EditorSettings, Markers
from catgan.settings import settings

_SPAN_LENGTHS = (0.05, 0.5, 0.3, 0.15)
"""How often a gap stands for 0 to 3 words."""
_SMOOTHING = 3


@settings
class EditSettings(MLESettings):
    editor: EditorSettings = EditorSettings()
    filling: Schedule = Schedule(epochs=6, batch=256, weight_decay=0.05, clip=5, checks=6)
    search: SearchSettings = SearchSettings()


def fit_markers(markers: Markers, text: Encoded) -> None:
    """Fit the n-gram regression, and count how far each word leans to the second style."""
    buckets, present = (tensor.cpu() for tensor in markers.features(text.ids))
    rows, columns = present.nonzero()[:, 0].int().numpy(), buckets[present].int().numpy()
    shape = (len(text), len(markers.weights))
    table = csr_array((torch.ones(len(rows)).numpy(), (rows, columns)), shape)
    regression = LogisticRegression(
        solver="liblinear", dual=True, fit_intercept=False, class_weight="balanced", random_state=0
    )
    regression.set_params(max_iter=5000, tol=0.05).fit(table, text.categories.cpu().numpy())
    markers.weights.copy_(torch.from_numpy(regression.coef_[0]))
    counts = text.uses(len(markers.leanings))
    counts[:, : END + 1] = 0
    smoothed = counts + _SMOOTHING
    rates = (smoothed / smoothed.sum(1, keepdim=True)).log()
    markers.leanings[END + 1 :] = (rates[1] - rates[0])[END + 1 :]


def cut(ids: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """Cut one span from each sentence, most often where its words' `shares` of the style are high.

    Returns the sentences with a gap and with other stylistic words hidden, and the spans.
    """
    count, device = len(ids), ids.device
    words = (ids != PAD) & (ids != END)
    lengths = words.sum(1)
    centres = ((shares.relu() + 0.05) * words).multinomial(1)[:, 0]
    sizes = torch.tensor(_SPAN_LENGTHS, device=device).multinomial(count, True).minimum(lengths)
    starts = centres - (torch.rand(count, device=device) * sizes).long()
    starts = starts.clamp(min=0).minimum(lengths - sizes)
    threshold = 0.3 + 2 * torch.rand(count, 1, device=device)
    hidden = words & ((shares > threshold) | (torch.rand(ids.shape, device=device) < 0.03))
    spans = zip(starts.tolist(), (starts + sizes).tolist(), lengths.tolist(), strict=True)
    gapped, fills = [], []
    for row, context, (start, end, length) in zip(
        ids.tolist(), ids.masked_fill(hidden, UNKNOWN).tolist(), spans, strict=True
    ):
        gapped.append([*context[:start], GAP, *context[end:length]])
        fills.append(row[start:end])
    return pad(gapped).to(device), pad(fills, MAX_FILL + 1).to(device)


class Filling(Supervised):
    """The filler learns to restore a cut span in a given style, and to tell the styles apart."""

    name = "filling"
    time_share = 0.6

    def __init__(self, editor: Editor, task: Task, settings: EditSettings) -> None:
        super().__init__(editor.filler, task, settings.filling)
        self.editor, self.settings = editor, settings

    def start(self) -> None:
        fit_markers(self.editor.markers, self.task.train)
        self.editor.filler.words.load_state_dict(self.editor.generator.words.state_dict())

    def loss(self, batch: Encoded) -> Tensor:
        filler, styles = self.editor.filler, batch.categories
        shares = self.editor.markers(batch.ids) * (2 * styles[:, None] - 1)
        gapped, fills = cut(batch.ids, shares)
        judged = torch.randperm(len(batch))[: len(batch) // 2 + 1]
        with self.fast():
            filling = filler.fill_nll(gapped, styles, fills)
            logits = filler.style_logit(batch.ids[judged])
        return filling + 3 * F.binary_cross_entropy_with_logits(logits, styles[judged].float())

    @torch.no_grad()
    def check(self) -> Check:
        task = self.task
        self.editor.eval()
        torch.manual_seed(task.seed)  # The same gaps at every check.
        total = sum(self.loss(batch).item() * len(batch) for batch in task.valid_batches())
        loss = total / len(task.valid)
        search = EditSearch(self.editor, task.vocabulary, self.settings.search)

        def rewrite(text: Encoded) -> list[list[int]]:
            rows = [tuple(i for i in row if i not in (PAD, END)) for row in text.ids.tolist()]
            pairs = zip(rows, text.categories.tolist(), strict=True)
            sources = [Hypothesis.of(row, 1 - style) for row, style in pairs]
            return [list(best.ids) for best in search.rewrite(sources)]

        figures = check_transfer(rewrite, task, self.settings.check_samples // 10 + 1)
        # The log shows rewrites of the generator's own samples, to keep corpus text out of it.
        names, length = task.corpus.categories, task.corpus.max_length
        drawn = draw_samples(self.editor.generator, task.vocabulary, 2, length, 1, 0.7, task.seed)
        written = Encoded.of(dict(zip(names, drawn.sentences, strict=True)), task.vocabulary)
        rewrites = map(task.vocabulary.decode, rewrite(written))
        samples = {name: [tokens] for name, tokens in zip(names[::-1], rewrites, strict=True)}
        return Check({"filling": loss, **figures}, samples, loss)


def plan(task: Task, settings: EditSettings) -> Plan:
    editor = Editor(settings.editor, settings.generator, len(task.vocabulary)).to(task.device)
    likelihood = Likelihood(editor.generator, task, settings)
    return Plan(editor, [likelihood, Filling(editor, task, settings)], pretrained=editor.generator)


METHOD = Method("editor", {"compact": EditSettings()}, plan, starts_from="relational-memory")
