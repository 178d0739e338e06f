"""Builds a graph without writing JSON."""
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PerRank = float | Sequence[float]


def plain(value: Any) -> Any:
    """What JSON takes in place of NumPy's numbers and arrays, of ranges and of paths."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Graph:
    """One step on so many ranks. Each method that adds an op returns its name, for `after`. Further
    keywords are the keys of the graph's file, which the command checks."""

    def __init__(self, name: str, ranks: int, **keys: Any) -> None:
        self._channels: dict[str, Any] = {}
        self._open: list[list[dict[str, Any]]] = [[]]
        self._content = {"format": "rehearse-graph/1", "name": name, "ranks": ranks, **keys,
                         "channels": self._channels, "ops": self._open[0]}

    def as_dict(self) -> dict[str, Any]:
        content: dict[str, Any] = json.loads(json.dumps(self._content, default=plain))
        return content

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(json.dumps(self.as_dict(), indent=1) + "\n")

    def _add_channel(self, name: str, channel: Any) -> str:
        if name in self._channels:
            raise ValueError(f'there is a channel "{name}" already')
        self._channels[name] = channel
        return name

    def grid(self, name: str, sizes: Sequence[int], bytes: PerRank, periodic: bool = False) -> str:
        """A channel on which each rank sends `bytes` to each face neighbour."""
        return self._add_channel(name, {"grid": sizes, "bytes": bytes, "periodic": periodic})

    def channel(self, name: str, messages: Iterable[tuple[int, int, int]]) -> str:
        """A channel of messages, each as (from, to, bytes)."""
        return self._add_channel(name, [{"from": sender, "to": receiver, "bytes": size}
                                        for sender, receiver, size in messages])

    def _add(self, name: str, kind: str, keys: dict[str, Any]) -> str:
        for key in ("after", "after_previous"):
            if isinstance(keys.get(key), str):
                keys[key] = [keys[key]]
        self._open[-1].append({"name": name, "kind": kind, **keys})
        return name

    def cpu(self, name: str, time_us: PerRank, **keys: Any) -> str:
        return self._add(name, "cpu", {"time_us": time_us, **keys})

    def gpu(self, name: str, time_us: PerRank, **keys: Any) -> str:
        return self._add(name, "gpu", {"time_us": time_us, **keys})

    def copy(self, name: str, bytes: PerRank, to: str, **keys: Any) -> str:
        return self._add(name, "copy", {"bytes": bytes, "to": to, **keys})

    def send(self, name: str, channel: str, **keys: Any) -> str:
        return self._add(name, "send", {"channel": channel, **keys})

    def recv(self, name: str, channel: str, **keys: Any) -> str:
        return self._add(name, "recv", {"channel": channel, **keys})

    def exchange(self, name: str, channel: str, **keys: Any) -> str:
        return self._add(name, "exchange", {"channel": channel, **keys})

    def collective(self, name: str, call: str, bytes: PerRank = 0, **keys: Any) -> str:
        return self._add(name, "collective", {"call": call, "bytes": bytes, **keys})

    def wait(self, name: str, posted: str, **keys: Any) -> str:
        return self._add(name, "wait", {"for": posted, **keys})

    @contextmanager
    def _nest(self, name: str, kind: str, key: str, keys: dict[str, Any]) -> Iterator[str]:
        members: list[dict[str, Any]] = []
        self._add(name, kind, {**keys, key: members})
        self._open.append(members)
        try:
            yield name
        finally:
            self._open.pop()

    @contextmanager
    def group(self, name: str, **keys: Any) -> Iterator[str]:
        """The ops that are added within the `with` are its members."""
        with self._nest(name, "group", "ops", keys):
            yield name

    @contextmanager
    def choice(self, name: str, **keys: Any) -> Iterator[str]:
        """The ops and groups that are added within the `with` are its alternatives."""
        with self._nest(name, "choice", "of", keys):
            yield name
