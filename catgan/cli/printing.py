"""Lists of facts for a terminal."""

import textwrap
from collections.abc import Mapping


def facts(values: Mapping[str, str]) -> str:
    """A paragraph for each value, with its name in the margin."""
    indent = max(map(len, values)) + 2
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=name.ljust(indent), subsequent_indent=" " * indent)
        for name, text in values.items()
    )
