"""CatGAN's generator: a relational memory core told the category at every step (Eq. 4-6)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.models.generators.base import LinearOutputGenerator, NetworkSettings
from catgan.settings import Count, CountOrZero, settings


@settings
class GeneratorSettings(NetworkSettings):
    heads: Count = 2
    head_size: Count = 128
    one_category_head_size: CountOrZero = 0
    """Replaces `head_size` when the corpus has one category, unless it is 0."""
    embedding: Count = 128
    category_embedding: Count = 32
    tied_output: bool = True
    """The output layer reuses the word embedding."""
    tied_mlp: bool = False
    """Both layers of the memory's MLP are one matrix, as in the authors' implementation."""


class RelationalMemory(nn.Module):
    """A memory of one slot, as in the paper's experiments.

    The slot attends to two rows, itself and the input. Everything that depends on the input
    alone is in `project`, so that a whole sentence's inputs take one matrix product.
    """

    def __init__(self, heads: int, head_size: int, tied_mlp: bool) -> None:
        super().__init__()
        self.heads, self.head_size = heads, head_size
        self.size = size = heads * head_size
        self.qkv = nn.Linear(size, 3 * size)
        self.qkv_norm = nn.LayerNorm(3 * size)
        self.attended_norm = nn.LayerNorm(size)
        self.mlp = nn.ModuleList(nn.Linear(size, size) for _ in range(1 if tied_mlp else 2))
        self.mlp_norm = nn.LayerNorm(size)
        self.input_gates = nn.Linear(size, 2 * size)
        self.memory_gates = nn.Linear(size, 2 * size, bias=False)

    def initial(self, count: int) -> Tensor:
        return torch.eye(1, self.size, device=self.qkv.weight.device).expand(count, -1)

    def project(self, x: Tensor) -> Tensor:
        """The input row's key, value and two gate terms: (rows, 4 × size)."""
        return self._joined(self.qkv(x), self.input_gates(x))

    def project_through(self, first: nn.Linear, narrow: Tensor) -> Tensor:
        """`project(first(narrow))`. With many rows, it is cheaper to multiply the layers first."""
        if min(len(narrow), self.size) <= 2 * first.in_features:
            return self.project(first(narrow))
        layers = (self.qkv, self.input_gates)
        return self._joined(
            *(F.linear(narrow, layer.weight @ first.weight, layer(first.bias)) for layer in layers)
        )

    def _joined(self, qkv: Tensor, gates: Tensor) -> Tensor:
        return torch.cat([self.qkv_norm(qkv)[:, self.size :], gates], 1)

    def attend(self, memory: Tensor, x_key: Tensor, x_value: Tensor) -> Tensor:
        """Eq. 5. A softmax over two rows is the sigmoid of their scores' difference."""
        shape = (-1, self.heads, self.head_size)
        query, key, value = self.qkv_norm(self.qkv(memory)).chunk(3, 1)
        gap = (query * (x_key - key)).view(shape).sum(2, keepdim=True) / math.sqrt(self.head_size)
        return value + (gap.sigmoid() * (x_value - value).view(shape)).flatten(1)

    def forward(self, memory: Tensor, projected: Tensor) -> Tensor:
        """Eq. 6: residual connections, an MLP and gates make the next memory."""
        x_key, x_value, x_gates = projected.split([self.size, self.size, 2 * self.size], 1)
        proposal = self.attended_norm(memory + self.attend(memory, x_key, x_value))
        proposal = self.mlp_norm(proposal + self.mlp[-1](self.mlp[0](proposal).relu()))
        write, keep = (x_gates + self.memory_gates(memory.tanh())).chunk(2, 1)
        return write.sigmoid() * proposal.tanh() + (keep + 1).sigmoid() * memory


class RelationalGenerator(LinearOutputGenerator):
    settings: GeneratorSettings

    def __init__(self, settings: GeneratorSettings, vocabulary: int, categories: int) -> None:
        super().__init__(settings, vocabulary)
        head_size = settings.head_size
        if categories == 1 and settings.one_category_head_size:
            head_size = settings.one_category_head_size
        self.core = RelationalMemory(settings.heads, head_size, settings.tied_mlp)
        self.words = nn.Embedding(vocabulary, settings.embedding)
        self.categories = nn.Embedding(categories, settings.category_embedding)
        self.mix = nn.Linear(settings.embedding + settings.category_embedding, self.core.size)
        outputs = settings.embedding if settings.tied_output else vocabulary
        self.readout = nn.Linear(self.core.size, outputs, bias=settings.tied_output)
        for table in (self.words, self.categories):
            nn.init.normal_(table.weight, std=0.1)

    def inputs(self, tokens: Tensor, categories: Tensor) -> Tensor:
        """Eq. 4: x = [E_y ; E_c] W_x."""
        return self.mix(self._embedded(tokens, categories))

    def _embedded(self, tokens: Tensor, categories: Tensor) -> Tensor:
        words = F.dropout(self.words(tokens), self.settings.dropout, self.training)
        return torch.cat([words, self.categories(categories)], 1)

    def _projected(self, tokens: Tensor, categories: Tensor) -> Tensor:
        """Computed once for each different pair of a token and a category."""
        k = self.categories.num_embeddings
        pairs, places = (tokens * k + categories).unique(return_inverse=True)
        embedded = self._embedded(pairs // k, pairs % k)
        return self.core.project_through(self.mix, embedded).index_select(0, places)

    def features(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = F.dropout(memory, self.settings.dropout, self.training)
        if self.settings.tied_output:
            return self.readout(memory), self.words.weight
        return memory, self.readout.weight

    def initial(self, count: int) -> Tensor:
        return self.core.initial(count)

    def step(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> Tensor:
        return self.core(memory, self._projected(tokens, categories))

    def advance(self, memory: Tensor, tokens: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        """`step` and its `logits`, with no shape that depends on the tokens."""
        memory = self.core(memory, self.core.project(self.inputs(tokens, categories)))
        return memory, self.logits(memory)

    def memories(self, ids: Tensor, categories: Tensor) -> Tensor:
        present, previous = ids != PAD, self.previous(ids)
        # Longest sentence first and one time step after another, so that no padding is computed.
        order = present.sum(1).argsort(descending=True, stable=True)
        steps, rank = present[order].T.nonzero(as_tuple=True)
        rows = order[rank]
        projected = self._projected(previous[rows, steps], categories[rows])
        memory, memories = self.initial(len(ids)), []
        for x in projected.split(steps.bincount().tolist()):
            memory = self.core(memory[: len(x)], x)
            memories.append(memory)
        return torch.cat(memories).index_select(0, (rows * ids.shape[1] + steps).argsort())
