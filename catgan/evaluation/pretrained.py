"""The pretrained models that only measure: nothing trains on them, ranks by them or needs them."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from catgan.errors import CatGANError
from catgan.metrics.intervals import Floats
from catgan.metrics.likelihood import Scored

READER = "distilbert/distilroberta-base"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LANGUAGE = "distilbert/distilgpt2"
REVISIONS = {
    READER: "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
    SENTIMENT: "714eb0fa89d2f80546fda750413ed43d93601a13",
    LANGUAGE: "2290a62682d06624634c1f46a6ad5be0f47f38aa",
}
"""The commits on the Hub, so that a figure cannot change when a repository does."""
_BATCH, _MAX_TOKENS = 32, 256


class Measures:
    """The measuring models. Each is fetched and loaded when it is first used."""

    def __init__(
        self, sentiment: str = SENTIMENT, language: str = LANGUAGE, reader: str = READER
    ) -> None:
        if not (find_spec("transformers") and (reader != READER or find_spec("mauve"))):
            raise CatGANError("The pretrained measures need an extra: pip install '.[measure]'")
        self.sentiment, self.language, self.reader = sentiment, language, reader
        self._loaded: dict[tuple[str, str], Any] = {}

    def _load(self, auto_class: str, name: str) -> Any:
        """Load `name`, once, with the class of transformers that is called `auto_class`."""
        import transformers  # noqa: PLC0415 - slow to import

        from catgan import hub  # noqa: PLC0415 - slow to import

        if (auto_class, name) not in self._loaded:
            library: Any = transformers
            library.logging.disable_progress_bar()
            library.logging.set_verbosity_error()
            with hub.explained(f"download the measuring model {name}"):
                loaded = getattr(library, auto_class).from_pretrained(
                    name, revision=REVISIONS.get(name)
                )
            self._loaded[auto_class, name] = loaded
        return self._loaded[auto_class, name]

    @property
    def labels(self) -> list[str]:
        """The classifier's labels, in lower case. Reading them does not fetch its weights."""
        labels = self._load("AutoConfig", self.sentiment).id2label
        return [label.lower() for _, label in sorted(labels.items())]

    @torch.no_grad()
    def verdicts(self, texts: Sequence[str]) -> list[str]:
        """The classifier's label for each text."""
        classifier = self._load("AutoModelForSequenceClassification", self.sentiment)
        labels, by_text = self.labels, dict[str, int]()
        for batch, ids, mask in _batches(texts, self._load("AutoTokenizer", self.sentiment)):
            by_text.update(zip(batch, classifier(ids, mask).logits.argmax(1).tolist(), strict=True))
        return [labels[by_text[text]] for text in texts]

    @torch.no_grad()
    def features(self, texts: Sequence[str]) -> Floats:
        """The reader's mean state over each sentence, at its middle layer and at its last."""
        reader, by_text = self._load("AutoModel", self.reader), dict[str, Floats]()
        for batch, ids, mask in _batches(texts, self._load("AutoTokenizer", self.reader)):
            layers = reader(ids, mask, output_hidden_states=True).hidden_states
            states = torch.cat([layers[len(layers) // 2], layers[-1]], 2) * mask[..., None]
            means = states.sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
            by_text.update(zip(batch, means.numpy(), strict=True))
        return np.stack([by_text[text] for text in texts])

    @torch.no_grad()
    def nats(self, texts: Sequence[str]) -> Scored:
        """The language model's surprise at each text, in nats, and the text's number of tokens."""
        model = self._load("AutoModelForCausalLM", self.language)
        tokenizer, by_text = self._load("AutoTokenizer", self.language), dict[str, list[float]]()
        for batch, ids, mask in _batches(texts, tokenizer):
            previous = F.pad(ids, (1, 0), value=tokenizer.bos_token_id)[:, :-1]
            logits = model(previous, attention_mask=mask, use_cache=False).logits
            nats = F.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none")
            sums = torch.stack([(nats.view_as(ids) * mask).sum(1), mask.sum(1)], 1)
            by_text.update(zip(batch, sums.tolist(), strict=True))
        return Scored(*np.array([by_text[text] for text in texts]).T)


def _batches(texts: Sequence[str], tokenizer: Any) -> Iterator[tuple[list[str], Any, Any]]:
    """Batches of texts of like length, with their ids and mask. A repeated text comes once."""
    different = list(dict.fromkeys(texts))
    encoded = tokenizer(different, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
    pairs = sorted(zip(different, encoded, strict=True), key=lambda pair: len(pair[1]))
    for start in range(0, len(pairs), _BATCH):
        batch, rows = zip(*pairs[start : start + _BATCH], strict=True)
        width = max(1, len(rows[-1]))
        ids = torch.tensor([row + [-1] * (width - len(row)) for row in rows])
        yield list(batch), ids.masked_fill(ids < 0, tokenizer.pad_token_id or 0), (ids >= 0).long()
