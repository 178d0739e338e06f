"""Reads recorded traces of two streams, and estimates from them what each op takes alone.

In a trace, each stream copies two arrays to a GTX 950, runs a kernel, and copies one back."""
import csv
import statistics
import tarfile
from dataclasses import dataclass
from pathlib import Path

MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
BYTES_PER_ELEMENT = 4
RESIDENT_BLOCKS = 6 * 2048 // 256  # multiprocessors, their threads, and those of a block
NEIGHBOURS = 6
SMALLEST = 10


@dataclass(frozen=True)
class Interval:
    start_us: float
    time_us: float
    stream: str


@dataclass(frozen=True)
class Trace:
    array_bytes: int
    blocks: int
    uploads: list[Interval]
    kernels: list[Interval]
    downloads: list[Interval]

    def span_us(self) -> float:
        return max(op.start_us + op.time_us for op in self.downloads) - self.uploads[0].start_us


def parse(text: str) -> Trace:
    """Reads what `nvprof --print-gpu-trace --csv` prints."""
    lines = text.splitlines()
    elements = int(lines[0].split()[-1])  # the program's last argument
    units, *rows = csv.DictReader(line for line in lines if not line.startswith("=="))

    def intervals(name: str) -> list[Interval]:
        return [Interval(float(row["Start"]) * MICROSECONDS[units["Start"]],
                         float(row["Duration"]) * MICROSECONDS[units["Duration"]], row["Stream"])
                for row in rows if name in row["Name"]]

    return Trace(BYTES_PER_ELEMENT * elements, max(int(row["Grid X"] or 0) for row in rows),
                 intervals("HtoD"), intervals("kernel"), intervals("DtoH"))


def read_archive(path: Path) -> list[Trace]:
    """The smallest comes first."""
    with tarfile.open(path) as archive:
        files = (archive.extractfile(member) for member in archive if member.name.endswith(".csv"))
        traces = [parse(file.read().decode()) for file in files if file]
    return sorted(traces, key=lambda trace: trace.array_bytes)


def fit_copies(samples: list[tuple[int, float]]) -> dict[str, float]:
    us_per_byte, latency_us = statistics.linear_regression(*zip(*samples))
    return {"latency_us": latency_us, "bandwidth_bytes_per_s": 1e6 / us_per_byte}


class Estimates:
    """What the traces `known` of one program say about others."""

    def __init__(self, known: list[Trace], is_memory_bound: bool) -> None:
        self.known = known
        self.to_device = fit_copies([(one.array_bytes, op.time_us)
                                     for one in known for op in one.uploads])
        self.to_host = fit_copies([(one.array_bytes, op.time_us)
                                   for one in known for op in one.downloads])
        self.copies_keep_stream = statistics.mode(one.uploads[0].stream == one.uploads[1].stream
                                                  for one in known)
        # In the smallest traces the device waits for the host, so ops start as they are issued.
        starts_us = [[op.start_us for op in one.uploads + one.kernels] for one in known[:SMALLEST]]
        gaps_us = [statistics.median(each[i + 1] - each[i] for each in starts_us) for i in range(5)]
        self.launch_us, self.kernel_launches_us = statistics.mean(gaps_us[:3]), gaps_us[3:]
        # A memory-bound kernel of many waves is taken to use all the bandwidth.
        self.memory_us_per_block = is_memory_bound * statistics.median(
            one.kernels[0].time_us / one.blocks for one in known[-SMALLEST:])

    def kernel(self, array_bytes: int, blocks: int) -> dict[str, float]:
        """No kernel was timed alone. The first of a trace comes nearest, as nothing holds it up."""
        near = sorted(self.known, key=lambda one: abs(one.array_bytes - array_bytes))[:NEIGHBOURS]
        time_us = statistics.median(one.kernels[0].time_us for one in near)
        waves = blocks / RESIDENT_BLOCKS
        return {"time_us": time_us, "share": min(1, waves), "wave_us": time_us / max(1, waves),
                "bandwidth_share": min(1, blocks * self.memory_us_per_block / time_us)}
