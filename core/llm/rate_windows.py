"""What rate-limit headers say about an allowance, and how it refills."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

MINUTE, DAY = 60.0, 86_400.0
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": DAY, "": 1}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|d|)")


def parse_duration(text: str) -> float | None:
    """Seconds, from `7`, `1.57s`, `120ms` or `2m59.56s`."""
    parts = _DURATION_PART.findall(text)
    if not parts or "".join(map("".join, parts)) != text.strip():
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)


def retry_after(headers: Mapping[str, str], message: str) -> float | None:
    if value := headers.get("retry-after"):
        if (seconds := parse_duration(value)) is not None:
            return seconds
        try:
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except ValueError:
            pass
    advice = re.search(r"(?:try again|retry) in (\d[\d.hms]*[hms])", message)
    return parse_duration(advice[1]) if advice else None


@dataclass
class Window:
    """An allowance of tokens or requests. Times are those of `time.monotonic`."""

    limit: float  # infinite if the server did not say
    remaining: float
    seen_at: float
    full_at: float
    period: float  # how long an empty allowance would take to fill, at the rate implied

    @classmethod
    def read(cls, headers: Mapping[str, str], unit: str, now: float) -> "Window | None":
        try:
            remaining = float(int(headers[f"x-ratelimit-remaining-{unit}"]))
            limit = float(headers.get(f"x-ratelimit-limit-{unit}", math.inf))
        except (KeyError, ValueError):
            return None
        reset = parse_duration(headers.get(f"x-ratelimit-reset-{unit}", ""))
        if reset is None or remaining < 0 or not limit > 0:
            return None
        used = 1 - remaining / limit
        return cls(limit, remaining, now, now + reset, reset / used if used > 0 else 0.0)

    @property
    def rate(self) -> float:
        """Refill a second. Groq and OpenAI refill steadily over a minute or a day.

        Headers that fit neither come from a window that gives nothing back until its reset.
        """
        steady = any(math.isclose(self.period, span, rel_tol=0.03) for span in (MINUTE, DAY))
        return self.limit / self.period if steady and self.limit < math.inf else 0.0

    def level(self, now: float) -> float:
        if now >= self.full_at:
            return self.limit
        return min(self.limit, self.remaining + self.rate * (now - self.seen_at))

    def seconds_until(self, amount: float, now: float) -> float:
        missing = amount - self.level(now)
        if missing <= 0:
            return 0.0
        if amount > self.limit:
            return math.inf
        return min(self.full_at - now, missing / self.rate if self.rate else math.inf)

    def spend(self, amount: float, now: float) -> None:
        self.remaining, self.seen_at = min(self.level(now) - amount, self.limit), now
        if self.rate:
            self.full_at = now + (self.limit - self.remaining) / self.rate
