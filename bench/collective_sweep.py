"""Finds the sizes at which a default collective is slower than with a larger block."""
import json
from pathlib import Path
from random import Random
from typing import Any, Callable, Iterator, NamedTuple

Document = dict[str, Any]
PLATFORMS = Path(__file__).resolve().parents[1] / "platforms"
CALLS = ["bcast", "reduce", "allreduce", "scan", "exscan", "reduce_scatter", "gather", "scatter",
         "allgather", "alltoall"]


class Setting(NamedTuple):
    machine: Document
    call: str
    ranks: int
    memory: str
    blocking: bool

    def graph(self, size_bytes: int) -> Document:
        ops = [{"name": "call", "kind": "collective", "call": self.call, "bytes": size_bytes,
                "memory": self.memory}]
        if not self.blocking:
            ops.append({"name": "done", "kind": "wait", "for": "call"})
        return {"format": "rehearse-graph/1", "name": "lone", "ranks": self.ranks, "ops": ops}

    def __str__(self) -> str:
        return (f"{'' if self.blocking else 'non-blocking '}{self.call} from {self.memory} memory, "
                f"{self.ranks} ranks at {self.machine['ranks_per_node']} a node "
                f"of {self.machine['name']}")


def typed_link(random: Random, latencies_us: list[float], rates: list[float]) -> Document:
    return {"latency_us": random.choice(latencies_us), "progress": "in_calls",
            "bandwidth_bytes_per_s": random.choice(rates),
            "eager_limit_bytes": random.choice([1000, 8192, 65536, 1e15])}


def typed_machine(random: Random) -> Document:
    return {"format": "rehearse-machine/1", "name": "typed", "nodes": "any", "ranks_per_node": 1,
            "network": typed_link(random, [1, 2, 10, 50], [1e8, 1e9, 1.2e10, 5e10]),
            "intra_node": typed_link(random, [0.2, 1], [5e9, 1e11])}


def random_setting(random: Random, call: str, rank_counts: list[int]) -> Setting:
    """Half are on a machine of platforms/, and half on one typed from a data sheet."""
    path = random.choice(sorted(PLATFORMS.glob("*.json")))
    machine = json.loads(path.read_text()) if random.random() < 0.5 else typed_machine(random)
    if machine["name"] == "typed" or random.random() < 0.3:
        machine["ranks_per_node"] = random.choice([1, 2, 3, 4, 6, 8])
    is_gpu_aware = machine.get("gpu", {}).get("aware_mpi", False)
    return Setting(machine, call, random.choice(rank_counts),
                   random.choice(["host", "device"]) if is_gpu_aware else "host",
                   random.random() < 0.7)


def curve_us(curve: list[Document], size_bytes: float) -> float:
    piece = [piece for piece in curve if piece.get("from_bytes", 0) <= size_bytes][-1]
    return float(piece["fixed_us"] + piece.get("us_per_byte", 0) * size_bytes)


def links_own_fall(setting: Setting, smaller: int, larger: int) -> float:
    """How many times as long any one message can take when the block shrinks so.

    An algorithm sends anything from a rank's part of one block to the blocks of all ranks.
    """
    per_node = setting.machine["ranks_per_node"]
    used = {"network": setting.ranks > per_node, "intra_node": per_node > 1}
    fall = 1.0
    for link in (setting.machine[key] for key in used if used[key]):
        prefix = "device_" if setting.memory == "device" and "device" in link else ""
        for name in (prefix + "one_way", prefix + "gap", "send_overhead", "receive_overhead"):
            curve: list[Document] = link.get(name, [])
            for corner in (piece["from_bytes"] for piece in curve[1:]):
                for low in (corner, corner * smaller / larger, corner - 1):
                    if smaller / setting.ranks - 1 <= low <= smaller * setting.ranks:
                        high = max(low + 1, low * larger / smaller)
                        fall = max(fall, curve_us(curve, low) / curve_us(curve, high))
    return fall


def falls(setting: Setting, sizes: list[int],
          simulate: Callable[[Document, Document], float]) -> Iterator[tuple[float, int, int]]:
    """For each two neighbouring sizes: how many times as slow the smaller is, beyond the link's own
    fall, and the two sizes."""
    times_us = [simulate(setting.graph(size), setting.machine) for size in sizes]
    for i, (smaller, larger) in enumerate(zip(sizes, sizes[1:])):
        yield (times_us[i] / times_us[i + 1] / links_own_fall(setting, smaller, larger),
               smaller, larger)
