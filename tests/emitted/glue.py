"""Compiles a results folder's emitted code into a shared object that the harness can run."""
import json
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
WARNINGS = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wpedantic",
            "-Wmissing-prototypes", "-Werror"]
MPI_ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                   "OMPI_MCA_rmaps_base_oversubscribe": "1", "CUDA_MODULE_LOADING": "EAGER"}


def cached(build: Path, key: str) -> str:
    """A setting of the build, or nothing."""
    found = re.search(f"^{key}:\\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


FUNCTIONS = """
#include "emitted.c"
#include "binding.h"
static @_ops ops;
static int step(void) { return @_step(&ops); }
static int step_as_described(void) { return @_step_as_described(&ops); }
static int guarded(void) {
    @_rh_guard guards[@_rh_GUARDS] = {0};
    const char *changed = NULL;
    return @_rh_run_guarded(ops, guards, &changed) || changed;
}
static int drain(void) { return DRAIN; }
static int create(void) { return @_ops_create(&ops); }
static void release(void) { @_ops_free(&ops); }
static int compare(int *on_device, char *message) {
    return @_step_compare(&ops, &(@_step_array){"mark", on_device, 1, MPI_INT, 1}, 1, 2, message);
}
static void bind(MPI_Comm comm);
const glue_functions glue = {bind, step, step_as_described, guarded, drain, create, release,
                             compare};
static void bind(MPI_Comm comm) {
binding b;
ops.comm = comm;"""


def glue_source(code: str, ops: list[str], creates: bool) -> str:
    """Binds the struct's first fields to `ops`, which are in their order. Where the emitted code
    `creates` its resources, the streams and the staging copies are left to it."""
    prefix = re.findall(r"^int (\w+)_step\(", code, re.MULTILINE)[0]
    fields = re.findall(rf"^    {prefix}_(?!of_)(\w+) (op_\w+); (.*)", code, re.MULTILINE)
    streams = re.findall(r"^    cudaStream_t streams\[(\d+)\]", code, re.MULTILINE)
    drain = "@_step_drain(&ops)" if f"\nint {prefix}_step_drain(" in code else "0"
    lines = [FUNCTIONS.replace("DRAIN", drain).replace("@", prefix)]
    for index in range(int(streams[0]) if streams and not creates else 0):
        lines.append(f"ops.streams[{index}] = harness_stream({index});")
    is_rewritten = "_rh_rewritten *rewritten;" in code
    if is_rewritten:  # its fields are for the wholes, which the schedule does not name
        ops = [re.split(r"[:;]| \*/", remark[3:])[0] for _, _, remark in fields]
    for (kind, field, remark), op in zip(fields if creates else fields[:len(ops)], ops,
                                         strict=True):
        literal = "".join(f"\\{byte:03o}" for byte in op.encode())
        if not (creates and ": stages op_" in remark):
            lines.append(f'b = harness_bind("{literal}"); BIND_{kind}(ops.{field}, b);')
        if "; cut into chunks" in remark and kind in ("gpu", "copy"):
            member = "launch_chunk" if kind == "gpu" else "grain"
            lines.append(f"ops.{field}.{member} = b.{member};")
        if not creates and kind in ("gpu", "copy"):
            lines.append(f"ops.{field}.done = b.event;")
    return "\n".join(lines + ["}\n"])


def waits_of(ops: list[dict[str, object]]) -> set[object]:
    names = {op["name"] for op in ops if op["kind"] == "wait"}
    for members in (op.get("ops", op.get("of")) for op in ops):
        if isinstance(members, list):
            names |= waits_of(members)
    return names


def names_in(order: list[str | dict[str, str]]) -> list[str]:
    return [entry if isinstance(entry, str) else entry["op"] for entry in order]


def scheduled_ops(folder: Path) -> list[str]:
    """The names in the winner's order."""
    return names_in(json.loads((folder / "winner.json").read_text())["order"])


def described_ops(folder: Path) -> list[str]:
    search = json.loads((folder / "search.json").read_text())
    return names_in(search["baseline"]["schedule"]["order"])


def emit(build: Path, folder: Path) -> Path:
    subprocess.run([build / "bin/rehearse", "emit", folder, "-o", folder / "emitted.c"], check=True,
                   capture_output=True)
    return folder / "emitted.c"


def real_headers(build: Path, source: Path) -> list[str]:
    """The folders of NVIDIA's headers, if they have all that the source includes."""
    folders = [folder for folder in cached(build, "REHEARSE_CUDA_HEADERS").split(";") if folder]
    has_nccl = any(Path(folder, "nccl.h").exists() for folder in folders)
    return folders if has_nccl or "<nccl.h>" not in source.read_text() else []


def compile_alone(build: Path, source: Path, *flags: str) -> None:
    """Fails on any warning. No header of Rehearse is in reach."""
    includes = [f"-isystem{folder}"
                for folder in real_headers(build, source) or [str(HERE / "emulated_cuda")]]
    subprocess.run([cached(build, "MPI_C_COMPILER"), *WARNINGS, *flags, *includes, "-c",
                    str(source), "-o", os.devnull], check=True)


def run_harness(build: Path, mode: str, folder: Path,
                device: str) -> subprocess.CompletedProcess[str]:
    """Runs the folder's emitted.c."""
    graph = json.loads((folder / "graph.json").read_text())
    creates = mode in ("create", "unmatched")
    named = dict.fromkeys(scheduled_ops(folder) + (described_ops(folder) if creates else []))
    ops = [op for op in named if op not in waits_of(graph["ops"])]
    (folder / "glue.c").write_text(glue_source((folder / "emitted.c").read_text(), ops, creates))
    subprocess.run([cached(build, "MPI_C_COMPILER"), "-O2" if mode == "time" else "-O0", "-shared",
                    "-fPIC", f"-I{HERE}", f"-I{HERE}/emulated_cuda", str(folder / "glue.c"), "-o",
                    str(folder / "glue.so")], check=True)
    return subprocess.run(
        [cached(build, "MPIEXEC_EXECUTABLE"), "-n", str(graph["ranks"]),
         str(build / "tests/emitted-harness"), mode, str(folder), str(folder / "glue.so"), device],
        env=MPI_ENVIRONMENT | os.environ, capture_output=True, text=True, timeout=300)
