"""A mixin for results that are also sequences."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import overload


class SequenceMixin[Item](Sequence[Item]):
    """Implements the `Sequence` interface by delegating to `_get_items`."""

    @abstractmethod
    def _get_items(self) -> Sequence[Item]: ...

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return self._get_items()[index]

    def __len__(self) -> int:
        return len(self._get_items())
