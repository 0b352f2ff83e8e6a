"""“You are the discriminator”: which of two sentences did a person write?

A reply says nothing of a round's truth until the round is answered. A game under way is held in
memory. Each answer goes into the ratings store as a `guess`, a kind of record that no study reads.
"""

import logging
import random
import secrets
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from catgan.errors import CatGANError
from catgan.metrics.spelling import sentence_key
from catgan.models.catalogue import Catalogue
from catgan.serving.deck import DISCRIMINATOR, MODELS, Deck, Pair
from catgan.serving.service import Service
from catgan.study.design import Scale
from catgan.study.progress import digest, rater_id
from catgan.study.sessions import ROUNDS_A_MINUTE, Limit, NotReady, Sessions, identity
from catgan.study.statistics import Cells, Figure, as_record
from catgan.study.store import Record, Store

ROUNDS = 10
GUESS, GAME = "guess", "game"
"""The kind of an answer's record, and what it has in place of a study's id."""
_PLAYERS = 2000
"""How many players' games are remembered."""
logger = logging.getLogger(__name__)


@dataclass
class Round:
    pair: Pair
    handle: str = field(default_factory=lambda: secrets.token_hex(8))
    real_side: int = field(default_factory=lambda: secrets.randbelow(2))
    """A coin decides. Sides that took turns, as a study's do, would give later rounds away."""
    chosen_side: int | None = None

    def by_side(self, generated: object, real: object) -> list[object]:
        return [generated, real] if self.real_side else [real, generated]


@dataclass
class Player:
    rounds: list[Round] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """The key of every sentence that they were shown, in earlier games too."""

    @property
    def open_round(self) -> Round | None:
        return next((dealt for dealt in self.rounds if dealt.chosen_side is None), None)


class Game:
    """`catalogue` is the visitors', and `label` gives a model's name on the page."""

    def __init__(
        self, catalogue: Catalogue, sessions: Sessions, label: Callable[[str], str]
    ) -> None:
        self.deck, self.sessions, self._label = Deck(Service(catalogue)), sessions, label
        self._player: Callable[[str], Player] = lru_cache(_PLAYERS)(lambda _: Player())
        self._sentences_of = lru_cache(1)(self._read_sentences)
        self._games, self._lock = Limit(ROUNDS_A_MINUTE), threading.Lock()

    def handle(self, action: str, request: Any, address: str = "") -> dict[str, Any]:
        """Do `view`, `begin` (another game) or `answer`, and return the rounds so far.

        The request has `token`. An answer also has `item`, a round's handle, and `side`, 0 or 1.
        """
        if not isinstance(request, dict) or action not in ("view", "begin", "answer"):
            raise CatGANError("That is not a request that the game makes.")
        self.sessions.check_ready()  # The backup may hold studies whose items must stay hidden.
        rater = rater_id(GAME, "", identity(request)[1])
        self.sessions.requests.take(rater)
        guess = None
        with self._lock:
            player = self._player(rater)
            if action == "answer":
                guess = self._answer(player, rater, request.get("item"), request.get("side"))
            elif action == "begin" and not player.open_round:
                player.rounds = []
            if not player.open_round and len(player.rounds) < ROUNDS:
                self._deal(player, address)
            view = {"total": ROUNDS, "rounds": list(map(self._shown, player.rounds))}
        if guess:
            try:
                self.sessions.store.add([guess])
            except OSError as error:  # The game is worth playing without its scores.
                logger.error("An answer of the game could not be stored. %s", error)
        return view

    def _answer(self, player: Player, rater: str, handle: object, side: object) -> Record | None:
        """Take the first answer to the open round. A repeat, or a stale one, changes nothing."""
        if type(side) is not int or side not in (0, 1):
            raise CatGANError("An answer's side is 0 or 1.")
        dealt = player.open_round
        if dealt is None or dealt.handle != handle:
            return None
        dealt.chosen_side, pair = side, dealt.pair
        item = digest(pair.generated, pair.real)
        weights = self.deck.catalogue.checkpoints[pair.model].weights_digest
        body = {"item": item, "model": pair.model, "weights": weights, "category": pair.category}
        return Record.new(GUESS, GAME, rater, 0, fooled=side != dealt.real_side, **body)

    def _deal(self, player: Player, address: str) -> None:
        """Add a round from the model that this game has shown least, if any pair is in stock.

        Rounds are dealt one by one, so that a game can start before the slow models have written.
        """
        studied = self._sentences_of(tuple(self.sessions.registry.ids()))
        pairs = self.deck.available(studied | player.seen)
        if not pairs:
            if player.rounds:
                return  # The reply must still reveal the last round.
            raise NotReady("The models are writing…")
        if address and not player.rounds:
            self._games.take(address)
        shown = Counter(dealt.pair.model for dealt in player.rounds)
        pair = min(pairs, key=lambda pair: (shown[pair.model], random.random()))
        self.deck.take(pair)
        player.rounds.append(Round(pair))
        player.seen |= pair.keys

    def _read_sentences(self, study_ids: tuple[str, ...]) -> set[str]:
        """The key of every sentence in these studies. The game would say who wrote it."""
        items = (item for name in study_ids for item in self.sessions.registry.get(name).items)
        return {sentence_key(text) for i in items for text in (i.text, i.other_text, i.source)}

    def _shown(self, dealt: Round) -> dict[str, Any]:
        """A round as `assets/game.js` gets it."""
        pair, verdict = dealt.pair, dealt.pair.verdict
        texts = dealt.by_side(pair.generated, pair.real)
        question = {"handle": dealt.handle, "category": pair.category, "texts": texts}
        if dealt.chosen_side is None:
            return question
        is_judging = verdict is not None and not verdict.done()
        chances = verdict.result() if verdict and not is_judging else None
        return question | {
            "chosen": dealt.chosen_side,
            "real": dealt.real_side,
            "model": self._label(pair.model),
            "judging": is_judging,
            "chances": dealt.by_side(*chances) if chances else None,
            "own_draft": pair.model == DISCRIMINATOR,
        }


def fooling_rates(store: Store, catalogue: Catalogue) -> dict[str, dict[str, Any]]:
    """For each model, best first: the `score`, which is how often it was taken for the person.

    A better model can take over a name, so only answers about today's weights count.
    """
    names = set(MODELS).intersection(catalogue.names())
    weights = {name: catalogue.checkpoints[name].weights_digest for name in names}
    guesses = pd.DataFrame(
        {"rater": record.rater, "score": record.body["fooled"], **record.body}
        for record in store.records(GUESS, GAME)
        if weights.get(record.body["model"]) == record.body["weights"]
    )
    if guesses.empty:
        return {}
    cells, by_model = Cells(guesses, ["model"], Scale(0, 1)), guesses.groupby("model")["rater"]
    rates = {
        model: as_record(cells.estimate(Figure(mean, unit)))
        | {"answers": int(by_model.size()[model]), "visitors": int(by_model.nunique()[model])}
        for (model,), mean, unit in zip(
            cells.names, cells.means, np.eye(len(by_model)), strict=True
        )
    }
    return dict(sorted(rates.items(), key=lambda entry: -entry[1]["score"]))
