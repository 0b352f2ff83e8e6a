from catgan.evaluation.history import History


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
