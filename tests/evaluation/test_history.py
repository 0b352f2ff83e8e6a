from catgan.evaluation.history import TIE, History


def iteration(*fitness):
    children = [
        {"parent": 0, "objective": "CatRa" if index < 2 else "CatRS", "f_temp": value}
        for index, value in enumerate(fitness)
    ]
    return {"children": children, "first_stage": [0, 2]}


def test_ties_are_counted_within_an_objective_and_the_widest_contest_is_found():
    runs = [(1, 1, 1, 1), (1, 1, 2, 2), (1, 2, 3, 3), (1, 2, 3, 1), (1, 1, 1, 2)]
    history = History([], [], [iteration(*fitness) for fitness in runs])
    assert history.temperature_ties() == 2
    assert history.widest_contest() == 3


def test_finalists_that_agree_in_every_decimal_shown_are_a_tie():
    def final(*fitness):
        children = [
            {"objective": name, "f_obj": value}
            for name, value in zip(("CatRa", "CatRS"), fitness, strict=True)
        ]
        return {"children": children, "first_stage": [0, 1], "survivors": [1]}

    history = History([], [], [final(0.5, 0.500001), final(0.5, 0.5001)])
    assert history.wins() == {TIE: 1, "CatRS": 1}


def test_a_contest_with_sentences_is_preferred_and_second_judgements_are_listed():
    reviewed = [iteration(1, 1, 1, 2) | {"sentences": {}, "wins_again": w} for w in (True, False)]
    history = History([], [], [iteration(1, 2, 3, 4), *reviewed])
    assert history.widest_contest() == 2
    assert history.second_judgements() == [True, False]
