from catgan.benchmark import raters


def test_a_killed_server_loses_and_duplicates_nothing():
    found = raters.run(raters=50, samplers=0, pause=(0, 0))
    assert 0 < found["before_the_kill"] < found["acknowledged"] == 50 * 22
    assert (found["lost"], found["duplicated"]) == (0, 0)
