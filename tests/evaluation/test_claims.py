import pytest
from scipy.stats import ttest_rel

from catgan.errors import CatGANError
from catgan.evaluation.papers.claims import FAILED, HELD, NOISE, UNTESTED, Claim, examine, lead
from catgan.evaluation.papers.results import Measured, Results, Trial


def measured(value, margin=0.001):
    blank = dict.fromkeys(["folder", "recipe", "command", "weights", "hardware", "conditions"], "")
    figures = {"bleu4": value, "nll_gen": value}
    margins = dict.fromkeys(figures, margin)
    return Measured(
        **blank, parameters=1, seconds=1, figures=figures, margins=margins, real={}, curve=[]
    )


def results(margin=0.001, **systems):
    trials = [
        Trial(
            system=s, method="mle", case="", seed=i, before=measured(0), after=measured(v, margin)
        )
        for s, values in systems.items()
        for i, v in enumerate(values)
    ]
    return Results(name="x", title="X", preset="compact", trials=trials)


def verdict(found, than=("b",), on="bleu4"):
    return examine(Claim(text="", better=["a"], than=list(than), on=[on]), found).verdict


def test_the_interval_over_seeds_is_the_paired_t_tests():
    a, b = [0.50, 0.56, 0.61], [0.48, 0.51, 0.60]
    result = results(a=a, b=b)
    gap, seeds = lead(result.measured("a", ""), result.measured("b", ""), "bleu4")
    assert (gap.low, gap.high) == pytest.approx(ttest_rel(a, b).confidence_interval())
    assert seeds == 3
    assert verdict(result) == NOISE


def test_verdicts_follow_the_direction_of_the_metric():
    result = results(a=[0.6, 0.61], b=[0.4, 0.412])
    assert (verdict(result), verdict(result, on="nll_gen")) == (HELD, FAILED)
    assert verdict(result, than=["a before"]) == HELD


def test_agreeing_seeds_do_not_hide_the_noise_of_sampling():
    assert verdict(results(0.05, a=[0.51, 0.61], b=[0.5, 0.6])) == NOISE
    assert verdict(results(0.05, a=[0.6], b=[0.5])) == HELD


def test_a_claim_is_as_weak_as_its_weakest_comparison():
    result = results(a=[0.5], b=[0.1], c=[0.5], d=[0.9])
    assert [verdict(result, than) for than in ("b", "bc", "bcd", "be")] == [
        HELD,
        NOISE,
        FAILED,
        UNTESTED,
    ]


def test_the_summary_has_the_sample_deviation_and_survives_saving(tmp_path):
    result = results(a=[1, 2, 6], b=[5])
    rows = result.summary().query("metric == 'bleu4' and stage == 'after'")
    assert rows.iloc[0][["mean", "sd", "seeds"]].tolist() == pytest.approx([3, 7**0.5, 3])
    assert rows["sd"].isna().tolist() == [False, True]
    (tmp_path / "x.json").write_text(result.files()["x.json"])
    assert Results.load(tmp_path / "x.json") == result
    path = tmp_path / "x.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(CatGANError, match="Upgrade"):
        Results.load(path)
