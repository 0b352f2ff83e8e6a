"""Another system's sentences, as tokens of the corpus that they are scored on."""

from dataclasses import replace

from catgan.data.corpus import Split
from catgan.errors import whole_number
from catgan.settings import settings


@settings
class Outputs:
    """A generator's samples."""

    temperatures: list[float | None]
    """A single None if the file gave none."""
    sentences: list[Split]
    """At each temperature, equally many of each category. Distinct-4 depends on the count."""

    @property
    def count(self) -> int:
        """The number of samples at each temperature."""
        return sum(map(len, self.sentences[0].values()))

    def at_most(self, samples: int) -> "Outputs":
        """The first `samples` at each temperature, evenly over the categories."""
        categories = len(self.sentences[0])
        samples = whole_number("The number of samples", samples, 2 * categories, 10**6)
        each = samples // categories
        first = [{name: rows[:each] for name, rows in split.items()} for split in self.sentences]
        return replace(self, sentences=first)


@settings
class Rewrites:
    by_style: dict[str, dict[int, list[str]]]
    """By the source's style, and its place among the test's sentences of that style."""

    @property
    def places(self) -> dict[str, list[int]]:
        """The indices of the rewritten sentences of each style."""
        return {style: sorted(rows) for style, rows in self.by_style.items()}

    def at(self, places: dict[str, list[int]]) -> Split:
        """The rewrites of the sentences at these indices."""
        return {
            style: [self.by_style[style][i] for i in indices] for style, indices in places.items()
        }
