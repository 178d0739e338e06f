"""How far the predicted span of two streams is from recorded traces, by four models of the GPU.

Every other size is replayed with figures from the rest, and then the other way round:
- a copy's time: a straight line through the copies' times in that direction.
- a kernel's time alone: the median time of the first kernel at the six nearest sizes. No kernel
  was recorded alone, and that one shares the device at its end.
- share, wave_us: the kernel's blocks, of which the device holds 48 at once.
- bandwidth_share: for memory-bound kernels, the blocks done in a microsecond, over that rate at
  the largest sizes.
- launch costs: the gaps between starts at the ten smallest sizes, since the host's calls were not
  recorded.
- copies_keep_stream: the order of the first two copies.
"""
import os
import statistics
import tempfile
from itertools import accumulate
from pathlib import Path
from typing import Any

from product import ROOT, rehearse, write_json
from stream_traces import Estimates, Trace, read_archive

DATA = Path(os.environ.get("REHEARSE_SHARED", ROOT.parent / "shared")) / "recorded/streams"
PROGRAMS = {"compute-bound": "gtx950_cmp_cmp.tar.gz", "memory-bound": "gtx950_mem_mem.tar.gz"}
MODELS = ("as measured", "plain rules", "even sharing", "nothing overlaps")
STREAMS = (0, 0, 1, 1, 0, 1, 0, 1)  # of the ops, in the order of issue

Op = dict[str, Any]


def describe(array_bytes: int, blocks: int, estimates: Estimates) -> list[Op]:
    copy: Op = {"kind": "copy", "bytes": array_bytes}
    kernel: Op = {"kind": "gpu", **estimates.kernel(array_bytes, blocks)}
    ops: list[Op] = [*4 * [{**copy, "to": "device"}],
                     *({**kernel, "host_us": host_us} for host_us in estimates.kernel_launches_us),
                     *2 * [{**copy, "to": "host"}]]
    return [{"name": f"op{i}", **op} for i, op in enumerate(ops)]


def simulated_us(folder: Path, ops: list[Op], gpu: dict[str, Any]) -> float:
    machine = {"format": "rehearse-machine/1", "nodes": 1, "gpu": gpu}
    graph = {"format": "rehearse-graph/1", "name": "streams", "ranks": 1, "ops": ops}
    order = [{"op": op["name"], "stream": stream} for op, stream in zip(ops, STREAMS)]
    schedule = {"format": "rehearse-schedule/1", "order": order}
    result = rehearse("simulate", write_json(folder / "graph.json", graph),
                      "--schedule", write_json(folder / "schedule.json", schedule),
                      "--machine", write_json(folder / "machine.json", machine))
    return float(result["predicted_us"])


def evenly_shared_us(ops: list[Op], gpu: dict[str, Any], streams: tuple[int, ...]) -> float:
    """Whatever is ready runs at once, and two ops that do not fit get half the device each."""
    def alone_us(op: Op) -> float:
        cost = gpu.get(f"copy_to_{op.get('to')}")
        return float(cost["latency_us"] + 1e6 * op["bytes"] / cost["bandwidth_bytes_per_s"]
                     if cost else op["time_us"])

    issued_us = list(accumulate(op.get("host_us", gpu["launch_us"]) for op in ops))
    left_us, now_us = dict(enumerate(map(alone_us, ops))), 0.0
    while left_us:
        heads = {streams[i]: i for i in reversed(left_us)}.values()
        running = [i for i in heads if issued_us[i] <= now_us]
        compete = len(running) == 2 and len({ops[i].get("to") for i in running}) == 1
        speeds = {i: min(1, 0.5 / ops[i].get("share", 1)) if compete else 1 for i in running}
        next_us = min([now_us + left_us[i] / speeds[i] for i in running]
                      + [issued_us[i] for i in heads if i not in running])
        for i in running:
            left_us[i] -= speeds[i] * (next_us - now_us)
        left_us, now_us = {i: left for i, left in left_us.items() if left > 1e-9}, next_us
    return now_us


def replay(folder: Path, traces: list[Trace], estimates: Estimates) -> list[list[float]]:
    """The relative errors of each trace, by model. Only a trace's sizes go into its predictions."""
    gpu: dict[str, Any] = {"launch_us": estimates.launch_us, "copy_to_device": estimates.to_device,
                           "copy_to_host": estimates.to_host}
    measured_gpu = {**gpu, "copies_keep_stream": estimates.copies_keep_stream}
    errors = []
    for trace in traces:
        ops = describe(trace.array_bytes, trace.blocks, estimates)
        plain = [{key: op[key] for key in op.keys() - {"wave_us", "bandwidth_share"}} for op in ops]
        ends_us = (simulated_us(folder, ops, measured_gpu), simulated_us(folder, plain, gpu),
                   evenly_shared_us(plain, gpu, STREAMS),
                   evenly_shared_us(plain, gpu, (0,) * len(ops)))
        # A trace begins when the first launch has been paid for.
        errors.append([abs((end_us - estimates.launch_us) / trace.span_us() - 1)
                       for end_us in ends_us])
    return errors


def print_row(name: str, errors: list[list[float]]) -> None:
    cells = (f"{statistics.median(column):.1%} / {statistics.quantiles(column, n=10)[-1]:.1%}"
             for column in zip(*errors))
    print(f"{name:14} {len(errors):6}", *(f"{cell:>17}" for cell in cells), flush=True)


def run() -> None:
    if not DATA.is_dir():
        print(f"{DATA} is missing, so nothing is replayed")
        return
    print("Error of the span: median (target 5%) / 90th percentile (target 15%).")
    print("Every other size is predicted from the rest, and then the other way round.")
    print(f"{'kernels':14} traces", *(f"{model:>17}" for model in MODELS))
    pooled = []
    with tempfile.TemporaryDirectory() as scratch:
        for program, name in PROGRAMS.items():
            traces, errors = read_archive(DATA / name), []
            for half in (0, 1):
                estimates = Estimates(traces[1 - half::2], program == "memory-bound")
                errors += replay(Path(scratch), traces[half::2], estimates)
            print_row(program, errors)
            pooled += errors
    print_row("all", pooled)
