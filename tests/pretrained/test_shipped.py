"""A few runs of the shipped adapters on the real base."""

import torch

import catgan
from catgan.benchmark.reference import Reference
from catgan.evaluation.results import widest

NAMES = ["clinc/catgan-lm", "mr/mle-lm"]


def test_the_stored_examples_are_the_adapters_samples_on_one_base(pretrained):
    models, same = (
        [pretrained(lambda name=name: catgan.load(name, "cpu")) for name in NAMES],
        [],
    )
    assert len({id(model.network.model) for model in models}) == 1
    for model in models:
        category, examples = next(iter(widest(model.checkpoint).nearest(1.0).examples.items()))
        samples = model.sample(category, len(examples), 1.0, 0, drafts=1)
        same += [one["text"][:12] == text[:12] for one, text in zip(samples, examples, strict=True)]
    assert sum(same) >= 0.7 * len(same)  # Another precision tips some words.


def test_the_fast_products_keep_the_real_models_chances(pretrained):
    model = pretrained(lambda: catgan.load("mr/catgan-lm", "cpu"))
    network, plain = model.network, Reference(model).model
    (ids,) = network.subwords.encode(["We waited 40 minutes for a table, and the soup was cold."])
    line = torch.tensor([[*network.prompts[0].tolist(), *ids]])
    with torch.no_grad():
        theirs = plain(line).logits[0, 2:, network.writable].log_softmax(1)
        ours = network.logits(network.states(line)[0, 2:]).log_softmax(1)
    assert (theirs.exp() * (theirs - ours)).sum(1).mean() < 0.02


def test_a_sentence_of_the_real_model_does_not_depend_on_its_batch(pretrained):
    model = pretrained(lambda: catgan.load("mr/catgan-lm", "cpu"))
    few, many = ([one["text"] for one in model.sample("positive", n, 1.0, 3)] for n in (3, 12))
    assert few == many[:3]
