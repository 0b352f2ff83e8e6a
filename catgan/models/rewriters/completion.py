"""Reading and completing lines of text with a causal language model, in batches."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_MIN_P = 0.03
"""In sampling, a token needs this share of the likeliest token's chance."""
_LONGEST_GUESS = 8


class LineModel:
    """A causal language model whose texts end at a line break."""

    def __init__(self, model: Any, tokenizer: Tokenizer, head: Callable[[Tensor], Tensor]) -> None:
        """`head` turns the states of the model's last layer into logits."""
        self.model, self.tokenizer, self.head = model, tokenizer, head
        self.device: torch.device = model.device

    def ids(self, text: str, opens: bool = False) -> list[int]:
        """If the text `opens` a sequence, it gets any beginning-of-text token of the model."""
        return self.tokenizer.encode(text, add_special_tokens=opens).ids

    def states(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """(rows, tokens, width). The padding comes last, where no real token attends to it."""
        ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        output = self.model.base_model(input_ids=ids.to(self.device), use_cache=False)
        return output.last_hidden_state

    @torch.no_grad()
    def complete(
        self,
        prompts: Sequence[Sequence[int]],
        limit: int,
        temperature: float = 0,
        first_position: int = 0,
        **attention_options: Any,
    ) -> list[str | None]:
        """The rest of each prompt's line, or None if it does not end within `limit` tokens.

        At temperature 0, each step takes the likeliest token.
        """
        rows = [torch.tensor(prompt) for prompt in prompts]
        ids = pad_sequence(rows, True, padding_value=-1, padding_side="left").to(self.device)
        mask, cache = (ids >= 0).long(), None
        unfinished = list(range(len(prompts)))
        written: list[list[int]] = [[] for _ in prompts]
        completions: list[str | None] = [None] * len(prompts)
        for _ in range(limit):
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self.model.base_model(
                input_ids=ids.clamp(min=0),
                attention_mask=mask,
                position_ids=first_position + positions,
                cache=cache,
                use_cache=True,
                **attention_options,
            )
            logits = self.head(output.last_hidden_state[:, -1].contiguous())
            tokens, cache = _choose(logits.float(), temperature), output.past_key_values
            for row, token in zip(unfinished, tokens.tolist(), strict=True):
                written[row].append(token)
                text, line_break, _ = self.tokenizer.decode(written[row]).partition("\n")
                if line_break:
                    completions[row] = text
            going_on = [place for place, row in enumerate(unfinished) if completions[row] is None]
            if not going_on:
                break
            if len(going_on) < len(unfinished):
                cache.reorder_cache(torch.tensor(going_on))
                unfinished = [unfinished[place] for place in going_on]
            ids = tokens[going_on, None]
            mask = torch.cat([mask[going_on], torch.ones_like(ids)], 1)
        return completions

    @torch.no_grad()
    def complete_like(
        self, prompt: Sequence[int], similar: Sequence[int], limit: int
    ) -> str | None:
        """`complete` for one greedy line that mostly repeats the tokens of `similar`, but faster.

        Each pass also checks a guess at the next tokens, and keeps those that the model would
        have chosen. This is speculative decoding, with `similar` in place of a draft model.
        """
        unread, written, cache = list(prompt), list[int](), None
        while len(written) < limit:
            guess = _continuation(written, similar)
            ids = torch.tensor([unread + guess], device=self.device)
            output = self.model.base_model(input_ids=ids, cache=cache, use_cache=True)
            states = output.last_hidden_state[0, len(unread) - 1 :]
            chosen, cache = self.head(states).argmax(1).tolist(), output.past_key_values
            right = next((i for i, token in enumerate(guess) if token != chosen[i]), len(guess))
            written += chosen[: right + 1]
            text, line_break, _ = self.tokenizer.decode(written[:limit]).partition("\n")
            if line_break:
                return text
            if right < len(guess):
                cache.crop(right - len(guess))
            unread = written[-1:]
        return None


def _continuation(written: Sequence[int], similar: Sequence[int]) -> list[int]:
    """The tokens of `similar` that come next, if each token since the last match replaced one."""
    matches = SequenceMatcher(None, written, similar, autojunk=False).get_matching_blocks()[:-1]
    start = matches[-1].b - matches[-1].a + len(written) if matches else len(written)
    return list(similar[start : start + _LONGEST_GUESS])


def _choose(logits: Tensor, temperature: float) -> Tensor:
    if not temperature:
        return logits.argmax(1)
    chances = (logits / temperature).softmax(1)
    likely = chances >= _MIN_P * chances.amax(1, keepdim=True)
    return torch.multinomial(chances * likely, 1)[:, 0]
