"""Names that people type in several ways: labels, raters, models."""

import re
import unicodedata


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing, Unicode form, or as 1 and 1.0."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain)
