"""Runs the benchmarks, or those named. Each prints ratios measured within its own run."""
import importlib
import sys
from pathlib import Path

NAMES = ["recorded", "accuracy", "imports", "search_speed", "search_scale", "search_quality",
         "search_large", "search_messages", "search_pipelines", "search_jacobi",
         "engines", "rules", "overlap", "timers", "guidelines", "sparse_real",
         "sparse_simulated", "emitted", "tracing", "checker", "tutorial", "page", "streams",
         "advice", "inference", "collectives", "by_hand", "rewrites"]


def main(names: list[str]) -> int:
    unknown = set(names) - set(NAMES)
    if unknown:
        print(f"bench: no benchmark {', '.join(unknown)}; known: {', '.join(NAMES)}",
              file=sys.stderr)
        return 2
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/emitted"))
    # "recorded" runs these two itself.
    for name in names or [name for name in NAMES if name not in ("accuracy", "overlap")]:
        print(f"\n== {name}", flush=True)
        importlib.import_module(name).run()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
