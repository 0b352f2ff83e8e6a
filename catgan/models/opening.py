"""Loading a checkpoint as the kind of model that its manifest names."""

from collections.abc import Callable

from catgan.errors import CatGANError
from catgan.models.generator_model import NETWORKS, GeneratorModel
from catgan.models.generators.pretrained import ARCHITECTURE
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.puzzle_model import PuzzleModel
from catgan.models.rewrite_model import StudentModel, T5Model
from catgan.models.rewriters import student, t5
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import AutoencoderModel, EditModel, TransferModel
from catgan.storage.checkpoint import Checkpoint

ARCHITECTURES: dict[str, Callable[[Checkpoint, str], TextGenerator | TransferModel]] = {
    **dict.fromkeys(NETWORKS, GeneratorModel),
    ARCHITECTURE: PretrainedModel,
    "autoencoder": AutoencoderModel,
    "variational-autoencoder": AutoencoderModel,
    "editor": EditModel,
    student.ARCHITECTURE: StudentModel,
    t5.ARCHITECTURE: T5Model,
}


def open_model(checkpoint: Checkpoint, device: str = "auto") -> TextGenerator | TransferModel:
    architecture = checkpoint.manifest.architecture
    if architecture not in ARCHITECTURES:
        raise CatGANError(f"This release has no {architecture!r} network. Upgrade CatGAN Explorer.")
    if checkpoint.manifest.solves_puzzle:
        return PuzzleModel(checkpoint, device)
    return ARCHITECTURES[architecture](checkpoint, device)


def open_generator(checkpoint: Checkpoint, device: str = "auto") -> TextGenerator:
    model = open_model(checkpoint, device)
    if not isinstance(model, TextGenerator):
        raise CatGANError("This model rewrites text and cannot sample. Use: catgan transfer")
    return model


def open_transfer(checkpoint: Checkpoint, device: str = "auto") -> TransferModel:
    model = open_model(checkpoint, device)
    if not isinstance(model, TransferModel):
        raise CatGANError("This model writes samples and cannot rewrite. Use: catgan sample")
    return model
