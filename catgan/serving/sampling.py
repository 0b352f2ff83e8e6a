"""Sampling as a job. Visitors who ask alike share a batch, which costs little more than one's own.

Each sentence keeps its own noise and temperature, so sharing changes nothing but rounding.
"""

from collections.abc import Sequence
from itertools import chain, count

from catgan.models.text_generator import (
    Batch,
    DecodedSentence,
    ExplainedSample,
    SamplingOptions,
    SentenceKey,
    TextGenerator,
    sentence_keys,
)
from catgan.serving.work_queue import Job, Waiting

_RESTART_STEPS = 3
"""Within this many steps, a batch starts again if that would double the jobs in it."""


class SamplingJob(Job[list[DecodedSentence]]):
    """`model.generate(category, n, options)`. A turn writes one batch."""

    def __init__(
        self, model: TextGenerator, category: str | None, n: int, options: SamplingOptions
    ) -> None:
        super().__init__()
        self.model, self.options = model, options
        self._categories, self._n = model.category_indices(category), n
        self._batch_size = model.batch_size(options)
        drafts = model.drafts_for(options)
        self._shared = (model, options.prefix, options.alternatives, options.truncation, drafts)
        """What the jobs of a batch have in common."""
        self._keys = list(sentence_keys(self._categories, n, options))
        self._progress: tuple[list[DecodedSentence], Batch | None, range] = [], None, range(0)
        """The finished sentences, the batch under way, and this job's rows in it. Other threads
        read it, so it is replaced whole."""

    def so_far(self) -> list[ExplainedSample]:
        """The sentences as they stand. Unfinished ones are first drafts, without alternatives."""
        finished, batch, rows = self._progress
        return self._explained(
            finished + batch.written(rows, explained=False) if batch else finished
        )

    def samples(self) -> list[ExplainedSample]:
        """Wait for the finished sentences."""
        return self._explained(self.result())

    def _explained(self, sentences: list[DecodedSentence]) -> list[ExplainedSample]:
        names = (self.model.categories[category] for _, category, _ in self._keys)
        return list(self.model.explain(sentences, names)) if sentences else []

    def take_turn(self, waiting: Waiting) -> None:
        if not self._batch_size:
            batches = self.model.write(self._categories, self._n, self.options)
            self.finish(list(chain.from_iterable(batches)))
            return
        finished = False
        while not (finished or self.done()):
            finished = self._write_batch(waiting)

    def _next_keys(self) -> Sequence[SentenceKey]:
        start = len(self._progress[0])
        return self._keys[start : start + self._batch_size]

    def _batch_members(self, waiting: Waiting) -> list["SamplingJob"]:
        """This job, and the waiting ones that are like it for as long as there is room."""
        members, rows = [self], len(self._next_keys())
        for job in waiting():
            if isinstance(job, SamplingJob) and job is not self and job._shared == self._shared:
                rows += len(job._next_keys())
                if rows <= self._batch_size:
                    members.append(job)
        return members

    def _write_batch(self, waiting: Waiting) -> bool:
        """Return False if the batch was given up, so that a larger one can start."""
        members = self._batch_members(waiting)
        keys, temperatures, running = list[SentenceKey](), list[float](), {}
        for job in members:
            job_keys = job._next_keys()
            running[job] = range(len(keys), len(keys) + len(job_keys))
            keys += job_keys
            temperatures += [job.options.temperature] * len(job_keys)
        batch = self.model.start_batch(keys, temperatures, self.options)
        for step in count(1):
            batch.step()
            unfinished = set(batch.rows.tolist())
            for job, rows in list(running.items()):
                if job.cancelled():
                    batch.abandon(running.pop(job))
                elif unfinished.isdisjoint(rows):
                    job._add(batch.written(running.pop(job)))
                else:
                    job._progress = job._progress[0], batch, rows
            if not running:
                break
            if step <= _RESTART_STEPS and len(self._batch_members(waiting)) >= 2 * len(members):
                return False
        return True

    def _add(self, sentences: list[DecodedSentence]) -> None:
        finished = self._progress[0] + sentences
        self._progress = finished, None, range(0)
        if len(finished) == len(self._keys):
            self.finish(finished)
