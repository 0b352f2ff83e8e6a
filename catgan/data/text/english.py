"""The little English grammar that editing a sentence needs."""

NEGATIONS = ("not", "n't", "never", "no")
FORMS_OF_BE = ("am", "is", "are", "was", "were")
_BEFORE_NT = {"can": "ca", "will": "wo"}
_WITHOUT_NT = {stem: word for word, stem in _BEFORE_NT.items()}


def indefinite_article(word: str) -> str:
    if word.startswith(("hour", "honest", "honor")):
        return "an"
    consonant_sound = ("use", "usu", "uniq", "unit", "univ", "unif", "eu", "one", "once")
    return "an" if word[0] in "aeiou" and not word.startswith(consonant_sound) else "a"


def form_before(word: str, following: str) -> str:
    """The form that a token takes before another: "a" or "an", "will" or the "wo" of "wo n't"."""
    if word in ("a", "an"):
        return indefinite_article(following)
    return (_BEFORE_NT if following == "n't" else _WITHOUT_NT).get(word, word)
