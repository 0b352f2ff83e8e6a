"""A Transformer's keys and values, for a batch whose rows end and branch at every step."""

from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer


class KeyValueCache(DynamicCache):
    """Written in place. transformers' own copies itself once to grow and again to drop a row."""

    def __init__(self, config: Any, rows: int, length: int) -> None:
        super().__init__(config=config)
        self._rows, self._length, self._stores = rows, length, list[Tensor]()
        # Sliding windows and recurrent layers manage their own state.
        self._in_place = bool(self.layers) and all(
            type(layer) is DynamicLayer for layer in self.layers
        )

    def update(
        self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        if not self._in_place:
            return super().update(key_states, value_states, layer_idx, *args, **kwargs)
        layer: Any = self.layers[layer_idx]
        self._stores = self._stores or [
            new.new_empty(len(self.layers), self._rows, new.shape[1], self._length, new.shape[3])
            for new in (key_states, value_states)
        ]
        start, (rows, _, count, _) = layer.get_seq_length(), key_states.shape
        keys, values = (store[layer_idx, :rows, :, : start + count] for store in self._stores)
        keys[:, :, start:], values[:, :, start:] = key_states, value_states
        layer.keys, layer.values, layer.is_initialized = keys, values, True
        return keys, values

    def descend(self, parents: Tensor) -> Tensor:
        """Give each child a copy of its parent's row, and return the child that each row holds.

        `parents` has each child's parent row, and is sorted. A first child stays in its parent's
        row if it can, so that few rows move.
        """
        children = torch.arange(len(parents))
        if not self._in_place:
            self.reorder_cache(parents)  # type: ignore[arg-type]
            return children
        stays = (parents < len(parents)) & (parents.diff(prepend=torch.tensor([-1])) > 0)
        order = torch.full_like(parents, -1)
        order[parents[stays]] = children[stays]
        free = children[order < 0]
        order[free] = children[~stays]
        length = self.get_seq_length()
        for store in self._stores if len(free) else ():
            store[:, free, :, :length] = store[:, parents[~stays], :, :length]
        return order
