"""The pretrained models that only measure: nothing trains on them, ranks by them or needs them."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.errors import CatGANError
from catgan.metrics.intervals import Floats
from catgan.metrics.likelihood import Scored
from catgan.models.pretrained.linear import FloatProduct, linear_layers, matrix

READER = "distilbert/distilroberta-base"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LANGUAGE = "distilbert/distilgpt2"
ENCODER = "sentence-transformers/paraphrase-albert-small-v2"
REVISIONS = {
    READER: "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
    SENTIMENT: "714eb0fa89d2f80546fda750413ed43d93601a13",
    LANGUAGE: "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    ENCODER: "9d490b476eb5291c7885bb6d4961318740493cf2",
}
"""The commits on the Hub, so that a figure cannot change when a repository does."""
_BATCH, _MAX_TOKENS = 32, 256
_MATCHING_TEXTS = 200
"""How many real texts of each category show what a classifier's labels stand for."""
logger = logging.getLogger(__name__)


def cited(name: str) -> str:
    """One of our measuring models with its revision, for a caption."""
    return f"{name}@{REVISIONS[name][:7]}"


def describe_measures(classifier: str) -> str:
    """The pretrained models that measure samples. `classifier` is the user's own, if any."""
    ours = f"The detector and MAUVE read with {cited(READER)}. Perplexity is by {cited(LANGUAGE)}."
    return f"{ours} Classifier accuracy is by {classifier}." if classifier else ours


class Measures:
    """The measuring models. Each is fetched and loaded when it is first used.

    `classifier` is the user's own: a folder, or USER/NAME on the Hub, perhaps with @REVISION.
    """

    def __init__(
        self,
        classifier: str | None = None,
        language: str = LANGUAGE,
        reader: str = READER,
        encoder: str = ENCODER,
    ) -> None:
        self.language, self.reader, self.encoder = language, reader, encoder
        self.classifier, self._revisions = SENTIMENT, dict(REVISIONS)
        self.own_classifier = ""
        """The user's classifier with its revision, for a caption. Empty if there is none."""
        self._loaded: dict[tuple[str, str], Any] = {}
        self._results: dict[str, dict[str, Any]] = defaultdict(dict)
        """By model and text. Systems share many sentences, which are then measured only once."""
        if classifier:
            self._use_classifier(classifier)

    @classmethod
    def requested(cls, pretrained: bool, classifier: str | None) -> "Measures | None":
        """What `--pretrained` and `--classifier` ask for. The second implies the first."""
        return cls(classifier) if pretrained or classifier else None

    def _use_classifier(self, address: str) -> None:
        """Settle the classifier's revision, and check that it is one, before any long work."""
        from catgan import hub  # noqa: PLC0415 - slow to import

        folder = Path(address).expanduser()
        if folder.is_dir():
            self.classifier = str(folder)
            name, revision = folder.resolve().name, _digest_of_weights(folder)
        else:
            name, _, wanted = address.removeprefix("hf://").partition("@")
            if name.count("/") != 1 or name.startswith((".", "/", "~")):
                raise CatGANError(f"The classifier {address} is no folder, nor a Hub's USER/NAME.")
            with hub.explained(f"download the classifier {name}"):
                config = hub.client().hf_hub_download(
                    name, "config.json", revision=wanted or REVISIONS.get(name)
                )
            self.classifier, revision = name, Path(config).parent.name
            self._revisions[name] = revision
        self.own_classifier = f"{name}@{revision[:7]}"
        # transformers would give any other model a random classifying layer, and say nothing.
        architectures = self._load("AutoConfig", self.classifier).architectures or []
        if not any(kind.endswith("ForSequenceClassification") for kind in architectures):
            raise CatGANError(f"{address} was not trained to classify texts, so it cannot judge.")

    def _load(self, auto_class: str, name: str) -> Any:
        """Load `name`, once, with the class of transformers that is called `auto_class`."""
        import transformers  # noqa: PLC0415 - slow to import

        from catgan import hub  # noqa: PLC0415 - slow to import

        if (auto_class, name) not in self._loaded:
            library: Any = transformers
            library.logging.disable_progress_bar()
            library.logging.set_verbosity_error()
            with hub.explained(f"download the measuring model {name}"):
                try:
                    loaded = getattr(library, auto_class).from_pretrained(
                        name, revision=self._revisions.get(name), trust_remote_code=False
                    )
                except ValueError as error:
                    reason = str(error).split("\n")[0]
                    raise CatGANError(f"transformers cannot open {name}: {reason}") from None
            if isinstance(loaded, torch.nn.Module):
                for _, layer in linear_layers(loaded.float()):
                    layer.forward = FloatProduct(matrix(layer).data, layer.bias)
            self._loaded[auto_class, name] = loaded
        return self._loaded[auto_class, name]

    @torch.no_grad()
    def _each(
        self,
        auto_class: str,
        name: str,
        texts: Sequence[str],
        measure: Callable[[Any, Tensor, Tensor], Tensor],
    ) -> Floats:
        """A row for each text. `measure` is given the model, and a batch's ids and mask."""
        # The reader's states are large, and are seldom asked for twice.
        results = {} if name == self.reader else self._results[name]
        if new := [text for text in dict.fromkeys(texts) if text not in results]:
            model = self._load(auto_class, name)
            for batch, ids, mask in _batches(new, self._load("AutoTokenizer", name)):
                results.update(zip(batch, measure(model, ids, mask).numpy(), strict=True))
        return np.stack([results[text] for text in texts])

    @cached_property
    def labels(self) -> list[str]:
        """The classifier's labels, in lower case. Reading them does not fetch its weights."""
        labels = self._load("AutoConfig", self.classifier).id2label
        return [label.casefold() for _, label in sorted(labels.items())]

    def verdicts(self, texts: Sequence[str]) -> list[str]:
        """The classifier's label for each text."""

        def likeliest(classifier: Any, ids: Tensor, mask: Tensor) -> Tensor:
            return classifier(ids, attention_mask=mask).logits.argmax(1)

        indices = self._each(
            "AutoModelForSequenceClassification", self.classifier, texts, likeliest
        )
        return [self.labels[int(index)] for index in indices]

    def categories_by_label(self, real: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """The category that each label stands for, given `real` texts of each category.

        Labels are matched by name. Failing that, each label of the user's classifier stands for
        the category whose texts get it most often. Ours knows only its own, and then none is given.
        """
        by_name = {category.casefold(): category for category in real}
        if set(by_name) <= set(self.labels):
            return by_name
        if not self.own_classifier:
            return {}
        if absent := [name for name in real if not real[name]]:
            raise CatGANError(
                f"The classifier has no label called {absent[0]!r}, and no sentence of that name "
                "is being scored to show which label it gets. Score rewrites in both directions."
            )
        counts = {name: Counter(self.verdicts(real[name][:_MATCHING_TEXTS])) for name in real}
        categories = {
            label: max(real, key=lambda name: counts[name][label] / counts[name].total())
            for label in self.labels
            if any(count[label] for count in counts.values())
        }
        if unmatched := [name for name in real if name not in categories.values()]:
            raise CatGANError(
                f"None of the classifier's labels ({', '.join(self.labels)}) is called "
                f"{unmatched[0]!r}, or marks the real sentences of that name."
            )
        right = sum(counts[name][label] for label, name in categories.items())
        logger.warning(
            "The classifier's labels are read as %s, which is right on %.0f%% of real sentences.",
            ", ".join(f"{label} = {name}" for label, name in categories.items()),
            100 * right / sum(count.total() for count in counts.values()),
        )
        return categories

    def features(self, texts: Sequence[str]) -> Floats:
        """The reader's mean state over each sentence, at its middle layer and at its last."""

        def mean_states(reader: Any, ids: Tensor, mask: Tensor) -> Tensor:
            layers = reader(ids, mask, output_hidden_states=True).hidden_states
            return _mean(torch.cat([layers[len(layers) // 2], layers[-1]], 2), mask)

        return self._each("AutoModel", self.reader, texts, mean_states)

    def embeddings(self, texts: Sequence[str]) -> Floats:
        """The encoder's sentence embeddings, of length 1."""

        def embed(encoder: Any, ids: Tensor, mask: Tensor) -> Tensor:
            return F.normalize(_mean(encoder(ids, mask).last_hidden_state, mask))

        return self._each("AutoModel", self.encoder, texts, embed)

    def nats(self, texts: Sequence[str]) -> Scored:
        """The language model's surprise at each text, in nats, and the text's number of tokens."""
        start = self._load("AutoTokenizer", self.language).bos_token_id

        def surprise(model: Any, ids: Tensor, mask: Tensor) -> Tensor:
            previous = F.pad(ids, (1, 0), value=start)[:, :-1]
            logits = model(previous, attention_mask=mask, use_cache=False).logits
            nats = F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none")
            return torch.stack([(nats.view_as(ids) * mask).sum(1), mask.sum(1)], 1).double()

        return Scored(*self._each("AutoModelForCausalLM", self.language, texts, surprise).T)


def _mean(states: Tensor, mask: Tensor) -> Tensor:
    """The mean of (sentences, tokens, size) over the tokens that are not padding."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def _digest_of_weights(folder: Path) -> str:
    """What stands for the revision of a model that is not on the Hub. Refuses a partial one."""
    paths = sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
    # transformers would make up a tokenizer that knows no word, and say nothing.
    has_tokenizer = any(any(folder.glob(name)) for name in ("tokenizer*", "vocab*", "*.model"))
    if not (paths and has_tokenizer):
        raise CatGANError(
            f"{folder} holds no {'tokenizer' if paths else 'model'}. Write the classifier and its "
            "tokenizer there, each with save_pretrained."
        )
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _batches(texts: Sequence[str], tokenizer: Any) -> Iterator[tuple[list[str], Any, Any]]:
    """Batches of texts of like length, with their ids and mask."""
    encoded = tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
    pairs = sorted(zip(texts, encoded, strict=True), key=lambda pair: len(pair[1]))
    for start in range(0, len(pairs), _BATCH):
        batch, rows = zip(*pairs[start : start + _BATCH], strict=True)
        width = max(1, len(rows[-1]))
        ids = torch.tensor([row + [-1] * (width - len(row)) for row in rows])
        yield list(batch), ids.masked_fill(ids < 0, tokenizer.pad_token_id or 0), (ids >= 0).long()
