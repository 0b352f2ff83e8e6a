from catgan.benchmark import raters


def test_a_killed_server_loses_and_duplicates_nothing():
    figures = raters.run(raters=50, samplers=1, pause=(0, 0))
    assert 0 < figures["before_the_kill"] < figures["acknowledged"] == 50 * 22
    assert (figures["lost"], figures["duplicated"]) == (0, 0)
