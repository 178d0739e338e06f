"""The commands that only simulate. Each returns what the command prints with --json.

A graph, a machine or a schedule is a path, a name or a dictionary. Further keywords are flags:
`ranks_per_node=4` is `--ranks-per-node 4`, `no_fold=True` is `--no-fold`, and `output` is `-o`.
"""
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .graph import Graph, plain
from .installation import COMMAND, Error

Json = dict[str, Any]
Location = str | os.PathLike[str]
Document = Location | Mapping[str, Any] | Graph
WARNING = "rehearse: warning: "


def as_word(document: Document, kind: str, folder: str) -> str:
    if isinstance(document, (str, os.PathLike)):
        word = os.fspath(document)
        return f"./{word}" if word.startswith("-") else word
    content = {"format": f"rehearse-{kind}/1",
               **(document.as_dict() if isinstance(document, Graph) else document)}
    if isinstance(content.get("topology"), (str, os.PathLike)):
        content["topology"] = os.path.abspath(content["topology"])
    path = Path(folder, kind + ".json")
    path.write_text(json.dumps(content, default=plain))
    return str(path)


def as_flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{flag}={name}={setting}" for name, setting in value.items()]
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words


def run(name: str, subjects: Sequence[Document], documents: Mapping[str, Document | None],
        options: Mapping[str, Any], program: Sequence[Location] = ()) -> Json:
    with tempfile.TemporaryDirectory(prefix="rehearse-") as folder:
        words = [name, *(as_word(subject, "graph", folder) for subject in subjects), "--json",
                 *as_flags(options),
                 *(f"--{kind}={as_word(document, kind, folder)}"
                   for kind, document in documents.items() if document is not None),
                 *(["--", *(os.fspath(word) for word in program)] if program else [])]
        done = subprocess.run([str(COMMAND), *words], capture_output=True, encoding="utf-8",
                              errors="replace")
        said = done.stderr.replace(folder + os.sep, "")
    if done.returncode:
        start = max(0, said.rfind("\nrehearse: ") + 1)
        raise Error(said[start:].removeprefix("rehearse: ").strip(), done.returncode)
    if program:
        sys.stderr.write(said)
    for line in said.splitlines():
        if line.startswith(WARNING) and not program:
            warnings.warn(line.removeprefix(WARNING), stacklevel=3)
    result: Json = json.loads(done.stdout)
    return result


def search(graph: Document, *, machine: Document, **options: Any) -> Json:
    """Searches the graph's schedules on the machine."""
    return run("search", [graph], {"machine": machine}, options)


def simulate(graph: Document, *, machine: Document, schedule: Document | None = None,
             **options: Any) -> Json:
    """Predicts the time of one schedule, or of the baseline."""
    return run("simulate", [graph], {"machine": machine, "schedule": schedule}, options)


def advise(*profiles: Location, command: Sequence[Location] = (), machine: Document | None = None,
           **options: Any) -> Json:
    """Prices the changes to a program, from its traces or profiles, or by running `command`."""
    if isinstance(command, str):
        raise Error('command is a list of words, as in ["mpirun", "-np", "8", "./app"]')
    return run("advise", profiles, {"machine": machine}, options, command)
