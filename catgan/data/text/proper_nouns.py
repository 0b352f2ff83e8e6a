"""Capitals that a lower-cased corpus has lost. Only words that are nearly always names are here."""

import re

_NAMES = """
    i monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays
    thursdays fridays saturdays sundays january february april june july august september october
    november december christmas thanksgiving halloween easter dr. mr. mrs. ms.
    american asian british canadian chinese cuban english european filipino french german greek
    hawaiian indian irish italian japanese korean mediterranean mexican russian spanish thai
    vietnamese africa america asia australia brazil canada china england europe france germany
    india ireland italy japan mexico russia spain thailand
    arizona california florida hawaii nevada ohio texas atlanta austin boston charlotte chicago
    dallas denver henderson hollywood houston london madison miami montreal orlando paris philly
    phoenix pittsburgh scottsdale seattle tempe tokyo toronto vegas
    android facebook google groupon kindle mastercard starbucks walmart yelp
"""
_ACRONYMS = "apr atm az bbq blt dvd gps mgm mpg nyc pto tv uk usa"
_PAIRS = "las vegas, los angeles, new york, new orleans, san diego, san francisco, american express"

_FORMS = {
    **{name: name.capitalize() for name in _NAMES.split()},
    **{name: name.upper() for name in _ACRONYMS.split()},
    "iphone": "iPhone",
    "ipad": "iPad",
}
_NAME_PAIRS = frozenset(_PAIRS.split(", "))
_STEM = re.compile(r"(.*?)('\w+)?[,.!?]*")


def capitalised(before: str, word: str, after: str) -> str:
    """`word` with the capitals it usually has, given its neighbours."""
    match = _STEM.fullmatch(word)
    stem = word if word in _FORMS or not match else match.group(1)
    if {f"{before} {stem}", f"{stem} {after.rstrip(',.!?')}"} & _NAME_PAIRS:
        return stem.capitalize() + word[len(stem) :]
    return _FORMS.get(stem, stem) + word[len(stem) :]
