"""Runs the built command for the benchmarks."""
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
RECORDED = Path(os.environ.get("REHEARSE_SHARED", ROOT.parent / "shared")) / "recorded"


def rehearse(*words: object, cores: set[int] | None = None) -> Any:
    """Returns what the command prints with --json."""
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    run = subprocess.run([*pinned, str(BUILD / "bin/rehearse"), *map(str, words), "--json"],
                         capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return json.loads(run.stdout)


def write_json(path: Path, content: object) -> Path:
    path.write_text(json.dumps(content))
    return path
