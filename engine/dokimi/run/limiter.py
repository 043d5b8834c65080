"""Finds how many calls a provider takes at once, from its refusals."""

from math import inf

START = 64
"""A small run goes out in one wave, and a refusal costs nothing."""
PROBE_AFTER = 64
"""Successes between a refusal and the next try at one more call, which bounds the share of refusals."""
LONGEST_PAUSE = 15.0
PATIENCE = 120.0
"""Seconds of nothing but refusals that mean more than a per-minute limit."""
FIRST_PATIENCE = 65.0
"""The same for a provider that has served nothing yet: an earlier run may have used up this minute."""


class Limiter:
    """One provider's limit. It holds no clock and no queue: the caller passes the time and asks `is_open`.

    A refusal while other calls are being served shows a limit on concurrency: the limit drops to those in flight.
    A refusal of the only call shows a limit on rate: all calls pause.
    """

    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self.limit = min(START, ceiling)
        self.inflight = 0
        self.served = 0
        self.paused_until = -inf
        self._step = self._until_step = 1
        self._served_at_pause = 0
        self._pauses = 0
        self._resume_at = 1
        self._refused_since = inf

    def is_open(self, now: float) -> bool:
        return self.inflight < self.limit and now >= self.paused_until

    def succeeded(self) -> None:
        """Each raise of the limit that meets no refusal brings the next one sooner, up to a doubling per round."""
        self.served += 1
        if self._pauses:
            self.limit = max(self.limit, self._resume_at)
            self._pauses, self._refused_since = 0, inf
        self._until_step -= 1
        # A limit that is not in use has not been tested, and must not grow.
        if self._until_step <= 0 and 2 * self.inflight >= self.limit:
            self.limit = min(self.limit + 1, self.ceiling)
            self._step = self._until_step = max(1, self._step // 4)

    def back_off(self) -> None:
        """The call that ends now was one too many. It still counts as in flight."""
        self.limit = max(1, min(self.limit, self.inflight - 1))
        self._step = self._until_step = PROBE_AFTER

    def refused(self, now: float, wait: float | None, served_before: int) -> None:
        """`served_before` is `served` as it was when the refused call started."""
        self.back_off()
        if self.inflight > 1 or self.served > served_before:
            return
        self.paused_until = now + (wait or min(0.5 * 2**self._pauses, LONGEST_PAUSE))
        self._pauses += 1
        self._refused_since = min(self._refused_since, now)
        # One call tests the water. Then, what was served since the last pause is the best guess at what is allowed.
        if window := self.served - self._served_at_pause:
            self._resume_at, self._served_at_pause = min(window, self.ceiling), self.served
        if self._resume_at > 1 or not self.served:
            self._step = self._until_step = 1

    def is_hopeless(self, now: float) -> bool:
        return now - self._refused_since > (PATIENCE if self.served else FIRST_PATIENCE)
