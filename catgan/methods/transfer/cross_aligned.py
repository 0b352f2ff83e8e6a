"""The cross-aligned autoencoder (Shen et al. 2017), trained by professor forcing.

Each style has a discriminator over the decoder's states. Its real examples are the teacher-forced
states of that style's sentences; its fakes are the free-running states of the other style's
sentences, decoded towards this one.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.batches import Encoded
from catgan.evaluation.transfer.results import ALIGNMENT
from catgan.methods.base import Check, Method, Plan, Task
from catgan.methods.transfer import autoencoder
from catgan.methods.transfer.alignment_map import FEWEST, SENTENCES, Rows, alignment_map
from catgan.methods.transfer.autoencoder import Alignment, AlignmentSettings, discriminator_loss
from catgan.models.discriminators.states import state_critics
from catgan.models.rewriters.autoencoder import Autoencoder
from catgan.settings import Count, Positive, Weight, settings


@settings
class CrossAlignmentSettings(AlignmentSettings):
    fooling_weight: Weight = 0.3
    gamma: Positive = 0.1
    widest: Count = 3
    """The discriminators have filters of every width up to this."""
    filters: Count = 64
    through_output: bool = True
    """Departure: the discriminators see each state through the decoder's output layer, as the
    mean embedding of the word it predicts. Only a change of words can then fool them."""
    mismatched: bool = True
    """Departure: the other style's teacher-forced states are fakes too, so a discriminator keeps
    looking at the style."""


class CrossAligned(Alignment):
    """Each style's discriminator tells that style's own states from transferred ones."""

    name = "cross-alignment"
    settings: CrossAlignmentSettings
    critics: nn.ModuleList

    def __init__(self, network: Autoencoder, task: Task, settings: CrossAlignmentSettings) -> None:
        critics = state_critics(network, settings.through_output, settings.widest, settings.filters)
        super().__init__(network, task, settings, critics)
        self.stored_discriminator = critics

    def critic_inputs(self, batch: Encoded, z: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """What the discriminators read of each sentence, and of its transfer to the other style."""
        network, styles, width = self.network, batch.categories, batch.ids.shape[1]
        relaxation = self.relaxation(batch, width, self.settings.gamma)
        first = network.first_state(z, 1 - styles)
        moved = network.free_running(first, 1 - styles, width, relaxation)
        through = relaxation.words if self.settings.through_output else None
        # Real and fake sequences both stop where their source sentence does.
        forced = network.critic_input(states, batch.ids, styles, through).detach()
        return forced, network.critic_input(moved, batch.ids, 1 - styles, through)

    def adversarial(self, batch: Encoded, z: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        (forced, moved), styles = self.critic_inputs(batch, z, states), batch.categories
        critic_losses, fooling = [], []
        for style, critic in enumerate(self.critics):
            real, fake = critic(forced[styles == style]), critic(moved[styles != style])
            fooling.append(-F.logsigmoid(fake.float()).mean())
            if self.settings.mismatched:
                fake = torch.cat([fake, critic(forced[styles != style])])
            critic_losses.append(discriminator_loss(real, fake))
        return torch.stack(critic_losses), torch.stack(fooling).sum()

    @torch.no_grad()
    def check(self) -> Check:
        """Add an `alignment_map`, made from the same sentences and noise at every check."""
        check, network, valid = super().check(), self.network, self.task.valid
        places = [(valid.categories == style).nonzero()[:SENTENCES, 0] for style in (0, 1)]
        if self.task.corpus.puzzle or min(map(len, places)) < FEWEST:
            return check
        torch.manual_seed(self.task.seed)
        batch = valid[torch.cat(places)]
        z = network.encode(batch.ids, batch.categories)
        states = network.teacher_forced(network.first_state(z, batch.categories), batch.ids)
        sizes = list(map(len, places))

        def means_by_style(inputs: Tensor) -> list[Rows]:
            means = inputs.sum(1) / batch.lengths[:, None]
            return [rows.numpy() for rows in means.cpu().split(sizes)]

        real, moved = map(means_by_style, self.critic_inputs(batch, z, states))
        return replace(check, details={ALIGNMENT: alignment_map(real, moved[::-1])})


def plan(task: Task, settings: CrossAlignmentSettings) -> Plan:
    first = autoencoder.pretraining(task, settings)
    return Plan(first.network, [first, CrossAligned(first.network, task, settings)])


_PAPER = CrossAlignmentSettings(
    **autoencoder.PAPER_ALIGNMENT, widest=5, filters=128, through_output=False, mismatched=False
)
METHOD = Method("autoencoder", {"compact": CrossAlignmentSettings(), "paper": _PAPER}, plan)
