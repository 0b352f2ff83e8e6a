"""Adding a negation to an English clause, or taking one out. Tokens are in lower case."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from random import Random

from catgan.data.text.english import FORMS_OF_BE, NEGATIONS, form_before

_PRONOUNS = {"nothing": "everything", "nobody": "everybody", "none": "all", "without": "with"}
NEGATIVES = frozenset({*NEGATIONS, *_PRONOUNS})
_AUXILIARIES = frozenset(
    {*FORMS_OF_BE, "'m", "'s", "'re", "'ll", "'d", "will", "would", "can", "could", "should"}
)
_STRESS = ("definitely", "highly", "always", "really", "very", "well", "certainly", "so")
_AMOUNTS = ("a", "an", "some", "much", "good", "great")
_ONLY_NEGATED = {"any": ["some"], "even": [], "ever": [], "either": ["too"], "anymore": ["again"]}
DETERMINERS = frozenset({"a", "an", "the", "this", "my", "our", "their", "some"})
_SUBJECTS = frozenset({"i", "we", "you", "they", "he", "she", "it"})
_IRREGULAR = """
    break:broke bring:brought buy:bought come:came do:did eat:ate fall:fell feel:felt find:found
    forget:forgot get:got give:gave go:went have:had hear:heard keep:kept know:knew leave:left
    lose:lost make:made meet:met pay:paid run:ran say:said see:saw sell:sold send:sent sit:sat
    sleep:slept speak:spoke spend:spent take:took tell:told think:thought understand:understood
"""
_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())
_PRESENT = {"have": "has", "do": "does", "go": "goes"}


class Negation:
    def __init__(self, words: Collection[str], pairs: Callable[[str, str], int]) -> None:
        """`words` are a corpus's, and `pairs` counts one word before another in it."""
        self.words, self.pairs = words, pairs

    def inflected(self, verb: str, auxiliary: str) -> str | None:
        """The one word that says "do", "does" or "did" and then the verb."""
        if auxiliary == "do":
            return verb
        if auxiliary == "did":
            forms = [_PAST.get(verb), f"{verb}ed", f"{verb}d", f"{verb[:-1]}ied"]
            forms.append(f"{verb}{verb[-1]}ed")
        else:
            forms = [_PRESENT.get(verb), f"{verb}s", f"{verb}es", f"{verb[:-1]}ies"]
        return next((form for form in forms if form and form in self.words), None)

    @cached_property
    def _verbs(self) -> dict[str, tuple[str, str]]:
        """Each form of a verb, as an auxiliary and the plain form."""
        plain = [w for w in self.words if self.pairs("to", w) and self.inflected(w, "did")]
        return {
            form: (auxiliary, verb)
            for auxiliary in ("do", "does", "did")
            for verb in sorted(plain, key=len)
            if (form := self.inflected(verb, auxiliary))
        }

    def _before(self, word: str, choices: Sequence[str], share: float, rng: Random) -> list[str]:
        """Now and then, one of `choices` that people put before this word."""
        weights = [self.pairs(choice, word) for choice in choices]
        return rng.choices(choices, weights) if sum(weights) > 1 and rng.random() < share else []

    def removed(self, clause: Sequence[str], rng: Random) -> list[str]:
        """The clause, which has a negation, without its first."""
        place = next(i for i, token in enumerate(clause) if token in NEGATIVES)
        word, before, after = clause[place], list(clause[:place]), _affirmed(clause[place + 1 :])
        following = after[0] if after else ""
        if word in _PRONOUNS:
            return [*before, _PRONOUNS[word], *after]
        if (word, following) == ("no", "one"):
            return [*before, "everyone", *after[1:]]
        if word == "no":
            return [*before, *self._before(following, _AMOUNTS, 0.7, rng), *after]
        if before[-1:] in (["do"], ["does"], ["did"]) and following.isalpha():
            if verb := self.inflected(following, before[-1]):
                before, after = before[:-1], [verb, *after[1:]]
        elif before:
            before[-1] = form_before(before[-1], following) if word == "n't" else before[-1]
        stress = self._before(after[0] if after else "", _STRESS, 0.45, rng)
        return [*before, *stress, *after]

    def added(self, clause: Sequence[str], rng: Random) -> list[str] | None:
        """The clause with a negation, or None if no place for one is found."""
        padded = ["", *clause]
        for place, word in enumerate(clause):
            before, after = list(clause[:place]), list(clause[place + 1 :])
            if word == "always":
                return [*before, "never", *after]
            if word in _AUXILIARIES and after and (word != "'s" or padded[place] in _SUBJECTS):
                if after[0] == "always":
                    continue
                after = after[after[0] in _STRESS and rng.random() < 0.7 :]
                if word in ("will", "would", "'ll") and rng.random() < 0.3:
                    return [*before, word, "never", *after]
                mark = "not" if word in ("am", "'m", "'s", "'re", "'ll", "'d") else _mark(rng)
                return [*before, form_before(word, mark), mark, *after]
            if word in self._verbs and padded[place] in {*_SUBJECTS, *_STRESS}:
                auxiliary, verb = self._verbs[word]
                before = before[:-1] if padded[place] in _STRESS else before
                return [*before, auxiliary, _mark(rng), verb, *after]
        return None

    def surely_added(self, clause: Sequence[str], rng: Random) -> list[str] | None:
        """`added`, for clauses whose verb is plain to see, so that the result is grammatical."""
        opening = clause[0] if clause else ""
        places = [0] if opening in self._verbs else [1] if opening in _SUBJECTS else []
        for place in [2, 3] if opening in DETERMINERS else places:
            if place + 1 >= len(clause) or not all(map(str.isalpha, clause[:place])):
                break
            before, word, after = list(clause[:place]), clause[place], list(clause[place + 1 :])
            auxiliary, verb = self._verbs.get(word, ("", ""))
            if word in _AUXILIARIES:
                return self.added(clause, rng) if place else None
            takes_object = after[0] in DETERMINERS or after[0] == "it"
            if place == 0:
                is_verb = auxiliary == "do" and takes_object
            else:
                subject = "it" if auxiliary == "does" else "they"
                is_verb = self.pairs(subject, word) > 1 and (auxiliary != "do" or place == 1)
            if verb and is_verb and (takes_object or verb not in ("have", "do")):
                return [*before, auxiliary, _mark(rng), verb, *after]
        return None


def _mark(rng: Random) -> str:
    return rng.choice(["not", "n't"])


def _affirmed(tokens: Sequence[str]) -> list[str]:
    """Without the words that only a negation allows."""

    def words() -> Iterator[str]:
        padded = ["", *tokens, ""]
        for before, word, after in zip(padded, tokens, padded[2:], strict=False):
            if ("at", "all") not in ((before, word), (word, after)):
                yield from _ONLY_NEGATED.get(word, [word])

    return list(words())
