"""The aligned autoencoder (Shen et al. 2017): z should not betray the style."""

from torch import Tensor, nn

from catgan.data.batches import Encoded
from catgan.methods.base import Method, Plan, Task
from catgan.methods.transfer import autoencoder
from catgan.methods.transfer.autoencoder import Alignment, AlignmentSettings, discriminator_loss


class Aligned(Alignment):
    """One discriminator guesses the style from z, and the encoder learns to fool it."""

    name = "alignment"

    def adversarial(self, batch: Encoded, z: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.critics(z)
        first, second = logits[batch.categories == 0], logits[batch.categories == 1]
        return discriminator_loss(second, first)[None], discriminator_loss(first, second)


def plan(task: Task, settings: AlignmentSettings) -> Plan:
    first = autoencoder.pretraining(task, settings)
    size = settings.autoencoder.content
    critic = nn.Sequential(nn.Linear(size, size), nn.LeakyReLU(), nn.Linear(size, 1))
    return Plan(first.network, [first, Aligned(first.network, task, settings, critic)])


PRESETS = {
    "compact": AlignmentSettings(),
    "paper": AlignmentSettings(**autoencoder.PAPER_ALIGNMENT),
}
METHOD = Method("autoencoder", PRESETS, plan)
