"""The generator as CatGAN evolves it: its weights as one vector, and its samples as text."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils import parameters_to_vector

from catgan.data.batches import pad
from catgan.data.text.tokens import NUMBER
from catgan.data.vocabulary import END, PAD
from catgan.methods.common.adversarial import RealText
from catgan.methods.mle import Likelihood
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw
from catgan.models.generators.lstm import LSTMGenerator
from catgan.models.generators.relational_memory import RelationalGenerator

Sentences = list[list[int]]
"""Each token is an index into the generator's output. Every sentence includes its end mark."""
_STOPS = frozenset(".!?。！？")
_TOKENS_AT_ONCE = 96
"""Tokens whose logits exist at once; this many stay in the processor's cache."""


def without_padding(ids: Tensor) -> Sentences:
    return [[token for token in row if token != PAD] for row in ids.tolist()]


def in_blocks(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    """`function(*tensors)`, for tensors with a row for each token, a few rows at a time."""
    blocks = zip(*(tensor.detach().split(_TOKENS_AT_ONCE) for tensor in tensors), strict=True)
    return torch.cat([function(*block) for block in blocks])


class EvolvingGenerator:
    """One network, which takes on the weights of each parent and child in turn."""

    def __init__(self, likelihood: Likelihood) -> None:
        """`likelihood` is the phase that pre-trains the network, and checks it."""
        self.likelihood, self.task = likelihood, likelihood.task
        self.text = RealText(self.task)
        network = likelihood.generator.eval()
        assert isinstance(network, RelationalGenerator | LSTMGenerator)
        self.network, self.weights = network, list(network.parameters())

    def flat_weights(self) -> Tensor:
        return parameters_to_vector(self.weights).detach()

    def load(self, flat_weights: Tensor) -> None:
        self.network.eval()  # Dropout is for likelihood training alone.
        pieces = flat_weights.split([weight.numel() for weight in self.weights])
        for weight, piece in zip(self.weights, pieces, strict=True):
            weight.data.copy_(piece.view_as(weight))

    def flat_gradient(self, output: Tensor, grad_output: Tensor | None = None) -> Tensor:
        """Backpropagate from `output` to the weights. The graph is kept for the next child."""
        grad_output = None if grad_output is None else grad_output.to(output.dtype)
        gradients = torch.autograd.grad(output, self.weights, grad_output, retain_graph=True)
        return torch.cat([gradient.flatten() for gradient in gradients])


class SpellingGenerator(EvolvingGenerator):
    """A generator whose samples are spelled out as text, for a reader with tokens of its own.

    The embedding and the output layer do not evolve. A rare word gets too few verdicts to learn
    from, and Adam would blow their noise up.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        super().__init__(likelihood)
        network = self.network
        _, output_weight = network.features(network.initial(0))
        fixed = {network.words.weight, network.word_bias, output_weight}
        self.weights = [weight for weight in self.weights if weight not in fixed]
        words = ("7" if word == NUMBER else word for word in self.task.vocabulary.words)
        space = "" if self.task.corpus.tokenizer.characters else " "
        marks = [""] * (END + 1)
        self.spellings = [*marks, *(space + word for word in words)]
        """The text of each output token, with any space before it."""

    @property
    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The output layer's weight and bias, without a gradient."""
        _, weight, bias = self.network.output_layer(self.network.initial(0))
        return weight.detach(), bias.detach()

    def sample(self, categories: Tensor, seed: int) -> Sentences:
        """One sentence for each category. The same seed gives any weights the same noise."""
        keys = [(seed, row) for row in range(len(categories))]
        noise = sentence_noise(keys, self.task.corpus.max_length, len(self.spellings))
        return without_padding(draw(self.network.eval(), categories, noise).ids)

    def real_texts(self, count: int, held_out: bool = False) -> list[str]:
        """`count` real sentences of each category, spelled and spaced just as samples are."""
        return self.texts(without_padding(self.text.real(count, held_out)))

    def forward_pass(self, sentences: Sentences, categories: Tensor) -> Callable[[], Tensor]:
        """A function that gives the output layer's input for each token, under the weights that
        are loaded when it is called.
        """
        ids = pad([sentence[:-1] for sentence in sentences]).to(self.task.device)
        return lambda: self.network.features(self.network.eval().memories(ids, categories))[0]

    def logprobs(self, states: Tensor) -> Tensor:
        """The next token's log-probabilities, given the output layer's input."""
        weight, bias = self.output_layer
        return F.linear(states.to(weight.dtype), weight, bias).float().log_softmax(1)

    def grad_states(self, grad_logits: Tensor) -> Tensor:
        """Backpropagate through the output layer."""
        weight, _ = self.output_layer
        return (grad_logits.to(weight.dtype) @ weight).float()

    def flattened(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """Every token, and the index of the sentence that it is in."""
        pairs = [(token, row) for row, sentence in enumerate(sentences) for token in sentence]
        tokens, rows = torch.tensor(pairs, device=self.task.device).T
        return tokens, rows

    @property
    def endings(self) -> list[int]:
        """The end mark, and the punctuation that it usually follows."""
        return [token for token, text in enumerate(self.spellings) if set(text.strip()) <= _STOPS]

    def spelled(self, sentences: Sentences) -> list[list[str]]:
        return [[self.spellings[token] for token in sentence] for sentence in sentences]

    def texts(self, sentences: Sentences) -> list[str]:
        return list(map("".join, self.spelled(sentences)))
