import torch

from catgan.data.vocabulary import Vocabulary
from catgan.methods.base import Task
from catgan.methods.registry import METHODS
from catgan.settings import override
from catgan.storage.judge import Judge


def planned(corpus, method, preset, changes):
    """The phases of a method's plan, not yet started."""
    vocabulary = Vocabulary.build(corpus.counts, 99)
    task = Task(corpus, vocabulary, Judge.fit(corpus), 0, torch.device("cpu"))
    return METHODS[method].plan(task, override(METHODS[method].presets[preset], changes)).phases
