"""How often predicted intervals hold the measured times, and whether they are too wide for that."""
import statistics
from dataclasses import dataclass, field
from typing import Any

HELD = 0.8


def quantile(values: list[float], part: float) -> float:
    ordered = sorted(values)
    return ordered[min(len(ordered) - 1, int(part * len(ordered)))]


@dataclass
class Coverage:
    errors: list[float] = field(default_factory=list)
    held: list[bool] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)

    def add(self, prediction: dict[str, Any], measured_us: float) -> None:
        low_us, high_us = prediction["predicted_interval_us"]
        self.errors.append(abs(prediction["predicted_us"] / measured_us - 1))
        self.held.append(low_us <= measured_us <= high_us)
        self.widths.append((high_us - low_us) / prediction["predicted_us"])

    def __str__(self) -> str:
        """The width that is needed is that of one interval, even about all the predictions."""
        needed = 2 * quantile(self.errors, HELD)
        return (f"the interval holds {statistics.fmean(self.held):.0%}, and is "
                f"{statistics.median(self.widths) / needed:.1f} times as wide as 80% need")
