"""How long a stopped object stays foreground."""

import math
from typing import Any

from ..contract.model_file import Header, ReadArray
from ..contract.parameters import Parameter
from ..kernels.arrays import Array

_BACKGROUND_RATIO = 0.9  # MOG2 absorbs a colour once the older ones weigh less than this.
_USUAL_HISTORY = 500


class _Unset(int):
    """A default, as opposed to the same number from the caller."""


class _AbsorbAfter(Parameter[int]):
    def check(self, value: Any) -> int:
        return value if isinstance(value, _Unset) else int(super().check(value))

    def pack(self, value: int) -> tuple[Header, dict[str, Array]]:
        return {"absorb_after_is_set": not isinstance(value, _Unset)}, {}

    def unpack(self, value: Any, header: Header, read: ReadArray) -> Any:
        return value if header.get("absorb_after_is_set", value != self.default) else self.default


ABSORB_AFTER = _AbsorbAfter(
    _Unset(3000),
    "Frames until a stopped object is background. Unless set, it follows history or learningRate",
    low=1,
    high=2**31 - 1,
)


def absorption_time(absorb_after: int, history: int, rate: float) -> float:
    """In frames. `rate` is the caller's `learningRate`, which is above 0, or else negative."""
    if not isinstance(absorb_after, _Unset):
        return absorb_after
    if rate > 0:
        return -math.log(_BACKGROUND_RATIO) / rate
    share = history / _USUAL_HISTORY  # Squared, a short history comes near MOG2's time.
    return absorb_after * share * min(share, 1)
