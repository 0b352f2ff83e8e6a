"""Public corpora by name: `recipe:NAME`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_POLARITY = ("negative", "positive")


@dataclass(frozen=True)
class Recipe:
    dataset: str
    """A repository on the Hub, or `corpus:NAME`."""
    text_column: str = "text"
    label_column: str | None = "label"
    config: str | None = None
    names: tuple[str, ...] = ()
    """What the class numbers mean, where the dataset's own names are unclear."""
    without: tuple[str, ...] = ()
    """Classes to leave out."""
    breaks: Mapping[str, str] = field(default_factory=dict)
    """Markup in the text, and what it stands for."""
    max_rows: int | None = None

    def cleaned(self, text: str) -> str:
        for markup, replacement in self.breaks.items():
            text = text.replace(markup, replacement)
        return text


RECIPES = {
    "rotten-tomatoes": Recipe("cornell-movie-review-data/rotten_tomatoes", names=_POLARITY),
    "imdb": Recipe("stanfordnlp/imdb", names=_POLARITY, breaks={"<br />": " "}),
    "sst2": Recipe("stanfordnlp/sst2", "sentence", names=_POLARITY),
    "yelp-polarity": Recipe(
        "fancyzhx/yelp_polarity", names=_POLARITY, breaks={"\\n": " ", '\\""': '"'}, max_rows=20_000
    ),
    "amazon-polarity": Recipe(
        "fancyzhx/amazon_polarity", "content", names=_POLARITY, max_rows=30_000
    ),
    "ag-news": Recipe("fancyzhx/ag_news", breaks={"\\": " "}),
    "wmt17-news": Recipe("corpus:news", label_column=None),
    "wmt17-mixed": Recipe("wmt/wmt17", "translation.en", None, "de-en", max_rows=150_000),
    "clinc150": Recipe("clinc/clinc_oos", label_column="intent", config="plus", without=("oos",)),
}
