import torch

from catgan.data.vocabulary import Vocabulary
from catgan.methods.base import Task
from catgan.methods.registry import METHODS
from catgan.settings import override


def planned(corpus, method, preset, changes):
    """The phases of a method's plan, not yet started."""
    vocabulary = Vocabulary.build(corpus.counts, 99)
    task = Task(corpus, vocabulary, 0, torch.device("cpu"))
    definition = METHODS[method].load(preset)
    return definition.plan(task, override(definition.presets[preset], changes)).phases
