"""usage: folders.py [ROOT]

Checks that each file of the product includes only what docs/architecture.md allows its folder,
and that no folder has grown too large to take in at a glance.
"""
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Iterator

# The headers of other libraries, by how their names begin. All others count as the C library's.
LIBRARIES = {
    "cJSON": "cjson/", "SimGrid": "simgrid|xbt|smpi/", "expat": "expat", "hwloc": "hwloc",
    "libdw": "elfutils/|dwarf", "MPI": r"mpi\b", "FFTW": "fftw", "Kokkos": "Kokkos",
    "SQLite": "sqlite3", "zlib": "zlib",
    "CUDA": "cuda|cusparse|cufft|cublas|nccl|nvml|nvtx|thrust/|cub/",
}

BASE = ["base/"]
MODEL = BASE + ["model/"]
SIMULATE = MODEL + ["simulate/"]
RUNTIME = MODEL + ["mpi/", "runtime/", "MPI"]
PARTS = SIMULATE + ["search/", "runtime/", "calibrate/", "validate/", "intercept/", "trace/",
                    "report/", "emit/", "advise/"]

# What a folder may use besides itself and the public headers. The longest match decides.
MAY_USE = {
    "include/": ["MPI"],
    "base/": ["cJSON"],
    "mpi/": BASE + ["MPI"],
    "model/": BASE,
    "simulate/": MODEL,
    "simulate/engines/simgrid/": SIMULATE + ["SimGrid", "expat"],
    "search/": SIMULATE,
    "emit/": MODEL,
    "trace/": MODEL,
    "trace/read/": MODEL + ["trace/", "SQLite", "zlib"],
    "advise/": SIMULATE + ["trace/"],
    "report/": MODEL + ["trace/"],
    "runtime/": RUNTIME,
    "runtime/devices/cuda/": RUNTIME + ["CUDA"],
    "calibrate/": SIMULATE,
    "calibrate/probes/": RUNTIME + ["calibrate/", "simulate/", "hwloc"],
    "calibrate/measure/": RUNTIME + ["calibrate/", "simulate/"],
    "validate/": RUNTIME,
    "validate/verdict/": MODEL + ["runtime/timing/timers/"],
    "intercept/": BASE + ["mpi/", "trace/format.h", "MPI", "libdw"],
    "library/": RUNTIME + ["simulate/", "calibrate/", "validate/", "search/"],
    "programs/": PARTS,
    "programs/runner/": PARTS + ["programs/", "mpi/", "MPI"],
    "programs/simulator/": SIMULATE + ["SimGrid"],
    "examples/": ["MPI", "CUDA", "FFTW", "Kokkos"],
}
MOST_FILES, MOST_C_FILES = 20, 15  # in one folder
CONFINED = ("MPI", "SimGrid", "CUDA")  # not even through another folder's header
UNCHECKED = re.compile(r"(tests|bench|out|build[^/]*|\.[^/]*)$")
SUFFIXES = (".c", ".h", ".cu", ".cuh", ".cpp", ".inc", ".def")
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


class Tree:
    def __init__(self, root: Path) -> None:
        tops = [top for top in root.iterdir() if not UNCHECKED.match(top.name)]
        self.texts = {str(file.relative_to(root)): file.read_text()
                      for top in tops for file in top.rglob("*") if file.suffix in SUFFIXES}
        self.root = root
        self.uses = {file: list(self.includes(file)) for file in self.texts}

    def includes(self, file: str) -> Iterator[tuple[int, str]]:
        """The lines that include a file of the project or a header of a library, and which."""
        for number, line in enumerate(self.texts[file].splitlines(), 1):
            found = INCLUDE.match(line)
            if found and (used := self.resolve(found[1], file)):
                yield number, used

    def resolve(self, name: str, file: str) -> str:
        for folder in (os.path.dirname(file), "", "include"):
            path = os.path.normpath(os.path.join(folder, name))
            if (self.root / path).is_file():
                return path
        return next((library for library, start in LIBRARIES.items() if re.match(start, name)), "")

    def reach(self, used: str) -> set[str]:
        """All that a header brings with it."""
        reached, waiting = set(), [used]
        while waiting:
            for _, further in self.uses.get(waiting.pop(), []):
                if further not in reached:
                    reached.add(further)
                    waiting.append(further)
        return reached

    def faults_of(self, file: str) -> Iterator[str]:
        folder = max(filter(file.startswith, MAY_USE), key=len, default="")
        if not folder:
            yield f"{file}: its folder is not in the design; give it a row in MAY_USE"
            return
        allowed = (folder, "include/", *MAY_USE[folder])
        for number, used in self.uses[file]:
            if not used.startswith(allowed):
                yield f"{file}:{number}: {folder} may not use {used}"
            for library in CONFINED:
                if library not in allowed and library in self.reach(used):
                    yield f"{file}:{number}: {folder} may not use {library}, which {used} brings"

    def crowded_folders(self) -> Iterator[str]:
        for suffix, most in (("", MOST_FILES), (".c", MOST_C_FILES)):
            counts = Counter(os.path.dirname(file) for file in self.texts if file.endswith(suffix))
            yield from (f"{folder}/ has {count} {suffix or 'source'} files; {most} is the most"
                        for folder, count in sorted(counts.items()) if count > most)


def main(root: Path) -> int:
    tree = Tree(root)
    faults = [fault for file in sorted(tree.texts) for fault in tree.faults_of(file)]
    faults += tree.crowded_folders()
    print(*faults, f"folders: {len(tree.texts)} files, {len(faults)} faults", sep="\n")
    return 1 if faults or not tree.texts else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else ".")))
