"""The Learn tab's tiny CatGAN, and the grammar that checks it."""

from itertools import islice

import pytest
import torch

from catgan.data import grammar
from catgan.methods.catgan import lesson

DEFAULTS = {
    **{"seed": 0, "children": "six", "objective": "both"},
    **{"diversity": "0.001", "tau": "1", "start": "random"},
}


def frames(count, **switches):
    return list(islice(lesson.frames(**DEFAULTS | switches), count))


@pytest.mark.parametrize(
    ("sentence", "mark"),
    [
        ("our fries were so cold", "valid"),
        ("our fries were so fresh", "wrong"),
        ("our fries was so cold", "nonsense"),
        ("our fries were so rude", "nonsense"),
    ],
)
def test_a_sentence_is_marked_by_the_grammar(sentence, mark):
    assert grammar.mark(sentence.split(), "negative") == mark


def test_variety_is_the_share_of_different_sentences_to_expect():
    assert lesson.variety(torch.full((2, 4), 0.25)) == pytest.approx(1)
    collapsed = torch.tensor([[1.0, 0, 0, 0], [0.5, 0.5, 0, 0]])
    assert lesson.variety(collapsed) == pytest.approx(3 / 8)


def test_the_discriminator_alone_teaches_the_generator_and_the_fittest_child_survives():
    first, *later = frames(41)
    assert first["valid"] < 0.001
    assert {shown["mark"] for shown in first["generated"]} == {"nonsense"}
    assert max(frame["valid"] for frame in later) > 0.1
    assert later[-1]["valid"] == pytest.approx(sum(later[-1]["map"]) / 216 / 100, abs=0.005)
    for frame in later:
        children, (ra, rs), (survivor,) = (
            frame["children"],
            frame["first_stage"],
            frame["survivors"],
        )
        assert children[ra]["f_temp"] == max(child["f_temp"] for child in children[:3])
        assert children[rs]["f_temp"] == max(child["f_temp"] for child in children[3:])
        assert children[survivor]["f_obj"] == max(children[ra]["f_obj"], children[rs]["f_obj"])
    assert len({frame["survivors"][0] for frame in later}) > 2


def test_runs_that_take_turns_are_as_they_would_be_alone():
    ours, theirs = lesson.frames(**DEFAULTS), lesson.frames(**DEFAULTS | {"seed": 1})
    ours, theirs = zip(*islice(zip(ours, theirs, strict=True), 3), strict=True)
    assert list(ours) == frames(3)
    assert ours[0]["generated"] != theirs[0]["generated"]


def test_each_switch_changes_the_training():
    def children(**switches):
        return [frame["children"] for frame in frames(3, **switches)[1:]]

    assert [[c["objective"] for c in brood] for brood in children(children="one")] == [
        ["CatRS"],
        ["CatRa"],
    ]
    brood, _ = children(objective="CatRS", tau="4", diversity="1")
    assert [(c["objective"], c["tau"]) for c in brood] == [("CatRS", tau) for tau in (2, 4, 8)]
    assert brood[0]["f_obj"] == pytest.approx(brood[0]["f_temp"] + brood[0]["nll_div"])
    assert frames(1, start="likelihood")[0]["valid"] > 0.3
