"""Everything that a run needs in order to resume, in one file that is replaced atomically."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from catgan.storage import files

FORMAT, VERSION = "catgan-run", 1
STATE = "state.safetensors"

Parts = Mapping[str, nn.Module | torch.optim.Optimizer]


@dataclass
class PhaseState:
    steps: int = 0
    seconds: float = 0.0
    kept_step: int | None = None
    """The step whose weights are the saved model."""
    ended: str | None = None
    """Why: `finished`, `early stop`, `out of time`, `collapsed` or `diverged`."""
    best_loss: float | None = None
    first_figures: dict[str, float] | None = None
    misses: int = 0
    """Checks since the last one that was kept."""
    recent_loss: tuple[float, int] = (0.0, 0)
    """Sum and count of the training losses since the last check."""


@dataclass
class RunState:
    identity: dict[str, Any]
    """What must be the same for a command to resume this run."""
    phases: dict[str, PhaseState] = field(default_factory=dict)
    log_bytes: int = 0
    problem: str | None = None

    def save(self, folder: Path, parts: Parts) -> None:
        tensors: dict[str, Tensor] = {}
        for name, part in parts.items():
            if isinstance(part, nn.Module):
                tensors |= {f"{name}/{key}": value for key, value in part.state_dict().items()}
            else:
                for index, slots in part.state_dict()["state"].items():
                    tensors |= {f"{name}/{index}/{key}": value for key, value in slots.items()}
        header = {"format": FORMAT, "version": VERSION, **asdict(self)}
        files.write_tensors(folder / STATE, tensors, header)

    @classmethod
    def load(cls, folder: Path) -> tuple["RunState", dict[str, Tensor]]:
        path = folder / STATE
        tensors, header = files.read_tensors(path)
        files.check_format(path, header, FORMAT, VERSION)
        with files.reading(path):
            phases = {name: PhaseState(**values) for name, values in header["phases"].items()}
            identity = header["identity"]
            if "evolution.fake_temperature" in identity:  # 441ba45 recorded it as `catgan`.
                identity["method"] = "fluent"
            return cls(identity, phases, header["log_bytes"], header["problem"]), tensors


def stored_identity(folder: Path) -> dict[str, Any] | None:
    """The identity of the run in a folder, if it holds one."""
    return RunState.load(folder)[0].identity if (folder / STATE).exists() else None


def restore(parts: Parts, tensors: Mapping[str, Tensor]) -> None:
    """Load each module and optimiser from the tensors that `RunState.save` wrote."""
    for name, part in parts.items():
        prefix = f"{name}/"
        saved = {key[len(prefix) :]: t for key, t in tensors.items() if key.startswith(prefix)}
        if isinstance(part, nn.Module):
            part.load_state_dict(saved)
            continue
        slots: dict[int, dict[str, Tensor]] = {}
        for key, tensor in saved.items():
            index, slot = key.split("/")
            slots.setdefault(int(index), {})[slot] = tensor
        part.load_state_dict({**part.state_dict(), "state": slots})
