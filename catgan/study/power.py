"""The smallest difference between two systems that a study is likely to call clear.

This follows the intervals of `statistics`, with an assumed spread of ratings in place of real ones.
"""

import math
from collections import Counter

from scipy.special import ndtri, stdtrit

from catgan.study.design import CHECK, FIVE_POINTS, QUESTIONS, Study
from catgan.study.statistics import CAUTION, ERROR_RATE

POWER = 0.8
SCORE_SPREAD, SUCCESS_SPREAD, WIN_SPREAD = 1.1, 0.5, 0.45
"""The standard deviation of one answer: a score from 1 to 5, a success, and a win with ties."""
ITEM_SHARE, TASTE_SHARE = 0.5, 0.03
"""The shares of its variance that come from the item, and from a rater's taste for a system."""


def is_of_shares(study: Study) -> bool:
    """Whether the systems are compared by a rate of wins or successes, and not by a mean score."""
    return study.pairwise or study.questions == QUESTIONS["transfer"]


def detectable_difference(study: Study, people: int) -> float | None:
    """The true difference that the report calls clear with the chance `POWER`.

    `people` share the rating equally. None means that no possible difference is large enough.
    """
    systems = len(study.models)
    if systems < 2 or people < 2:
        return None
    counts = Counter((item.model, item.other_model) for item in study.items if item.model != CHECK)
    items = min(counts.values())  # Of one system, or of one pair of systems.
    ratings = items * min(study.raters, people)
    if study.pairwise:
        # Two win rates differ by their own pairing twice over, and by each other pairing once.
        spread, width, independent_items = WIN_SPREAD, 1.0, items
        item_weight, noise_weight = (systems / (systems - 1)) ** 2, 2 * systems / (systems - 1) ** 2
    else:
        spread = SUCCESS_SPREAD if is_of_shares(study) else SCORE_SPREAD
        width = 1.0 if is_of_shares(study) else FIVE_POINTS.high - FIVE_POINTS.low
        independent_items, item_weight, noise_weight = 2 * items, 2, 2
    of_items = spread**2 * item_weight * ITEM_SHARE / items
    of_raters = spread**2 * item_weight * TASTE_SHARE / people
    of_raters += spread**2 * noise_weight * (1 - ITEM_SHARE - TASTE_SHARE) / ratings

    error_rate = ERROR_RATE / math.comb(systems, 2)
    t_raters = stdtrit(people - 1, 1 - CAUTION * error_rate / 2)
    t_items = stdtrit(max(independent_items - 1, 1), 1 - error_rate / 2)
    unseen = -math.log(error_rate) / independent_items * 1.2 * width
    margin = math.sqrt(t_raters**2 * of_raters + t_items**2 * of_items + unseen**2)
    # The margin is itself estimated, and varies most when there are few people.
    of_margin = (t_raters**2 * of_raters / margin) ** 2 / (2 * (people - 1))
    smallest = margin + ndtri(POWER) * math.sqrt(of_items + of_raters + of_margin)
    return float(smallest) if smallest < width else None


def detectable_differences(study: Study, rounds: int) -> dict[str, float | None]:
    """With another person for each round, and with the fewest people who can do them all."""
    return {
        "one_round_each": detectable_difference(study, rounds),
        "all_items_each": detectable_difference(study, study.raters),
    }


def describe(study: Study, rounds: int) -> str:
    """What the design can detect, in words."""

    def worded(difference: float | None) -> str:
        if difference is None:
            return "no difference"
        if not is_of_shares(study):
            return f"a difference of {difference:.2f} on the scale of 1 to 5"
        rate = "win rate" if study.pairwise else "success"
        return f"a difference of {100 * difference:.0f} points of {rate}"

    many, few = map(worded, detectable_differences(study, rounds).values())
    text = f"If each round has its own rater, it can detect {many}, with {POWER:.0%} power."
    if rounds > study.raters > 1:
        text += f" If {study.raters} people rate everything, it can detect {few}."
    return f"{text} More items (-n) help most. This assumes that raters agree moderately."
