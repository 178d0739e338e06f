"""A step of your own program. Each method does what rh_step_NAME() of the C library does."""
import ctypes
import importlib
import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from types import TracebackType
from typing import Any, Literal, Self

from . import native
from .arrays import HOST, Buffer, block_count, buffer_of, is_unshared, is_written_over
from .installation import Error

Blocks = Iterable[tuple[Any, int]]  # each an array and its peer
Names = str | Iterable[str]
Location = str | os.PathLike[str]

CALLS = ("barrier", "bcast", "reduce", "allreduce", "scan", "exscan", "reduce_scatter", "gather",
         "scatter", "allgather", "alltoall")
STAGINGS = ("if_needed", "always", "never")
MOST_ITEMS = 2 ** 31 - 1
# Until a step is freed, MPI and the streams may use its arrays, whether or not the program has it.
UNFREED: set["Step"] = set()


@dataclass(frozen=True)
class Outcome:
    winner: int
    count: int
    significant: bool
    gain: float
    baseline_us: float
    winner_us: float


def listed(names: Names) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


class Step:
    """Use it in a `with`, or call free(), on all ranks of `comm`, an mpi4py communicator.

    Every op takes the keywords `after`, `after_previous`, `reads` and `writes`, each a name or
    several, and `stream`, `high_priority`, `capturable`, `via`, `grain` and `fuse`. A mistake in
    the description is raised by commit(), on all ranks. The step keeps its arrays and functions
    alive."""

    def __init__(self, comm: Any, name: str, device: str | None = None,
                 staging: Literal["if_needed", "always", "never"] = "if_needed",
                 picks_gpu: bool = False) -> None:
        self._mpi = importlib.import_module("mpi4py.MPI")
        self._library = native.library()
        self._kept: list[Any] = []
        self._arrays: list[tuple[str, list[Any]]] = []  # each with its op's name
        # The types of this rank's messages, by whether they arrive, their channel and their peer.
        self._types: dict[tuple[bool, str, int], set[str]] = {}
        self._is_acting = False
        self._is_chunked = False  # within a group with chunks
        self._raised: BaseException | None = None  # by a body, and not yet passed on
        self._failure: BaseException | None = None  # that all ranks learn of
        options = native.Options(device.encode() if device else None, STAGINGS.index(staging),
                                 picks_gpu)
        failure = native.Failure()
        self._own = self._library.rh_step_create_f(comm.py2f(), name.encode(),
                                                   ctypes.byref(options), ctypes.byref(failure))
        if not self._own:
            raise failure.as_error()
        self._comm = comm.Dup()
        UNFREED.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, raised: BaseException | None,
                 traceback: TracebackType | None) -> None:
        """Freeing is collective, and the other ranks know nothing of the program's exceptions."""
        if raised is None or raised is self._failure:
            self.free()

    def free(self) -> None:
        self._refuse_in_body("free")
        if not self._own:
            return
        self._library.rh_step_free(self._own)
        self._comm.Free()
        self._own = None
        self._kept.clear()
        self._arrays.clear()
        UNFREED.discard(self)

    def _refuse_in_body(self, name: str) -> None:
        if self._is_acting:
            raise Error(f"{name}() cannot be called while the step is running")

    def _call(self, name: str, *arguments: Any) -> Any:
        if not self._own:
            raise Error("the step has been freed")
        words = [each.encode() if isinstance(each, str) else each for each in arguments]
        return getattr(self._library, "rh_step_" + name)(self._own, *words)

    def _act(self, name: str, *arguments: Any) -> None:
        failure = native.Failure()
        self._refuse_in_body(name)
        self._is_acting = True
        try:
            ok = self._call(name, *arguments, ctypes.byref(failure))
        finally:
            self._is_acting = False
        raised, self._raised = self._raised, None
        if raised or not ok:
            self._failure = raised or failure.as_error()
            raise self._failure

    def _guarded(self, body: Callable[..., object], *arguments: int) -> int:
        try:
            result = body(*arguments)
            if inspect.isgenerator(result) or inspect.iscoroutine(result):
                result.close()
                raise TypeError("a body must do its work, but this is a generator or is async")
        except BaseException as raised:
            self._raised = self._raised or raised
            return 1
        return 0

    def _buffer(self, owner: str, array: Any, is_written: bool) -> Buffer:
        self._arrays.append((owner, [array]))
        try:
            return buffer_of(array, is_written)
        except ValueError as mistake:
            self._call("refuse", f'"{owner}": {mistake}')
            return Buffer(0, 0, 1, "BYTE", HOST)

    def _handle(self, buffer: Buffer) -> int:
        return int(getattr(self._mpi, buffer.mpi_type).py2f())

    def _memory(self, owner: str, buffers: Sequence[Buffer], memory: str | None) -> int:
        kinds = {buffer.memory for buffer in buffers}
        if len(kinds) > 1:
            self._call("refuse", f'"{owner}": has arrays both on the host and on the device')
        if any(buffer.count > MOST_ITEMS for buffer in buffers):
            self._call("refuse", f'"{owner}": has an array of more than {MOST_ITEMS} items')
        return ("host", "device").index(memory) if memory else max(kinds, default=HOST)

    def _qualify(self, after: Names = (), after_previous: Names = (), reads: Names = (),
                 writes: Names = (), stream: int | None = None, high_priority: bool = False,
                 capturable: bool = False, via: Literal["mpi", "nccl"] = "mpi",
                 grain: int | None = None, fuse: str | None = None) -> None:
        for key, names in (("after", after), ("after_previous", after_previous), ("reads", reads),
                           ("writes", writes)):
            for name in listed(names):
                self._call(key, name)
        if ("mpi", "nccl").index(via):
            self._call("via_nccl")
        if stream is not None or high_priority:
            self._call("on_stream", stream or 0, high_priority)
        for key, value in (("grain", grain), ("fuse", fuse)):
            if value is not None:
                self._call(key, value)
        if capturable:
            self._call("capturable")

    # ---- Describing ----

    def cpu(self, name: str, body: Callable[..., object], pieces: int | None = None,
            **keys: Any) -> None:
        """With `pieces`, or in a group with chunks, the body takes (piece, pieces). Otherwise it
        takes nothing."""
        is_cut = pieces or self._is_chunked
        self._kept.append(native.CpuBody(
            lambda _, *part: self._guarded(body, *(part if is_cut else ()))))
        self._call("cpu", name, self._kept[-1], None)
        if pieces is not None:
            self._call("pieces", pieces)
        self._qualify(**keys)

    def gpu(self, name: str, body: Callable[..., object], **keys: Any) -> None:
        """The body takes a cudaStream_t as an int, puts its work there, and does not wait. In a
        group with chunks it takes (stream, chunk, chunks)."""
        kind = native.GpuChunkBody if self._is_chunked else native.GpuBody
        self._kept.append(kind(lambda _, stream, *part: self._guarded(body, stream or 0, *part)))
        self._call("gpu_chunked" if self._is_chunked else "gpu", name, self._kept[-1], None)
        self._qualify(**keys)

    def copy(self, name: str, to: Any, source: Any, **keys: Any) -> None:
        """Between an array on the device and one in pinned host memory."""
        target, origin = self._buffer(name, to, True), self._buffer(name, source, False)
        if (target.count, target.mpi_type) != (origin.count, origin.mpi_type):
            self._call("refuse", f'"{name}": its two arrays differ in size or in type')
        if target.is_by_columns != origin.is_by_columns:
            self._call("refuse", f'"{name}": one array is in C\'s order, the other in Fortran\'s')
        self._call("copy", name, target.memory, target.address, origin.address,
                   target.count * target.item_bytes)
        self._qualify(**keys)

    def _post(self, kind: str, name: str, channel: str, memory: str | None,
              *sides: tuple[str, Blocks, bool]) -> None:
        blocks = [(adder, self._buffer(name, array, is_written), peer, is_written)
                  for adder, side, is_written in sides for array, peer in side]
        self._call(kind, name, channel, self._memory(name, [block[1] for block in blocks], memory))
        used = [block for block in blocks if block[2] != self._mpi.PROC_NULL]
        if is_written_over([block[1] for block in used if block[3]],
                           [block[1] for block in used if not block[3]]):
            self._call("refuse", f'"{name}": receives into memory that another message uses')
        for adder, buffer, peer, arrives in blocks:
            self._call(adder, buffer.address, buffer.count, self._handle(buffer), peer)
            if buffer.count:
                self._types.setdefault((arrives, channel, peer), set()).add(buffer.mpi_type)

    def _compare_types(self) -> None:
        """MPI converts nothing, and the library compares only sizes. Collective."""
        sent: list[dict[str, set[str]]] = [{} for _ in range(self._comm.size)]
        for (arrives, channel, peer), types in self._types.items():
            if not arrives and 0 <= peer < len(sent):
                sent[peer][channel] = types
        for peer, channels in enumerate(self._comm.alltoall(sent)):
            for channel, theirs in channels.items():
                own = self._types.get((True, channel, peer), theirs)
                if own != theirs and "UINT8_T" not in own | theirs:
                    self._call("refuse", f'on channel "{channel}", rank {peer} sends items of '
                               f"{', '.join(sorted(theirs))} into arrays of "
                               f"{', '.join(sorted(own))}")

    def send(self, name: str, channel: str, messages: Blocks, memory: str | None = None,
             **keys: Any) -> None:
        """`memory` follows from the arrays. A rank without any says "device" if the others' are."""
        self._post("send", name, channel, memory, ("message_f", messages, False))
        self._qualify(**keys)

    def recv(self, name: str, channel: str, messages: Blocks, memory: str | None = None,
             **keys: Any) -> None:
        self._post("recv", name, channel, memory, ("message_f", messages, True))
        self._qualify(**keys)

    def exchange(self, name: str, channel: str, outgoing: Blocks, incoming: Blocks,
                 memory: str | None = None, **keys: Any) -> None:
        self._post("exchange", name, channel, memory, ("outgoing_f", outgoing, False),
                   ("incoming_f", incoming, True))
        self._qualify(**keys)

    def collective(self, name: str, call: str, input: Any = None, output: Any = None, *,
                   op: Any = None, root: int = 0, comm: Any = None,
                   input_counts: Sequence[int] | None = None,
                   output_counts: Sequence[int] | None = None, emulate: bool = False,
                   **keys: Any) -> None:
        """The count follows from the arrays. A broadcast has only `output`, and `op` is MPI.SUM
        unless it is given."""
        if call not in CALLS:
            self._call("refuse", f'"{name}": "{call}" is none of {", ".join(CALLS)}')
            return
        team = self._comm if comm is None else comm
        self._kept += [op, comm]
        arrays = [None if array is None else self._buffer(name, array, bool(side))
                  for side, array in enumerate((input, output))]
        given = [buffer for buffer in arrays if buffer]
        own = native.Collective(
            call=CALLS.index(call), root=root, memory=self._memory(name, given, None),
            type=self._handle(given[0]) if given else self._mpi.BYTE.py2f(),
            op=(self._mpi.SUM if op is None else op).py2f(), comm=team.py2f(),
            has_comm=comm is not None, emulate=emulate)
        for key, buffer, counts in zip(("input", "output"), arrays, (input_counts, output_counts)):
            setattr(own, key, buffer.address if buffer else None)
            if counts is not None:
                self._kept.append((ctypes.c_int * len(counts))(*counts))
                setattr(own, f"{key}_counts", ctypes.addressof(self._kept[-1]))
        if team != self._mpi.COMM_NULL and call != "barrier":
            try:
                own.count = block_count(call, arrays, (input_counts, output_counts), team.size,
                                        team.rank, root)
            except ValueError as mistake:
                self._call("refuse", f'"{name}": {mistake}')
        self._call("collective_f", name, ctypes.byref(own))
        self._qualify(**keys)

    def wait(self, name: str, posted: str, **keys: Any) -> None:
        self._call("wait", name, posted)
        self._qualify(**keys)

    @contextmanager
    def group(self, name: str, chunks: int | None = None, **keys: Any) -> Iterator[None]:
        """The things that `chunks` divides are the items of each array, in the order of memory."""
        self._call("group", name)
        if chunks is not None:
            self._call("chunks", chunks)
        self._qualify(**keys)
        was_chunked = self._is_chunked
        self._is_chunked = was_chunked or chunks is not None
        yield
        self._is_chunked = was_chunked
        self._call("end")

    @contextmanager
    def choice(self, name: str, **keys: Any) -> Iterator[None]:
        self._call("choice", name)
        self._qualify(**keys)
        yield
        self._call("end")

    def state(self, *arrays: Any) -> None:
        for array in arrays:
            buffer = self._buffer("state", array, True)
            self._call("state_f", buffer.address, buffer.count, self._handle(buffer), buffer.memory)

    def run_ahead(self) -> None:
        self._call("run_ahead")

    def swaps(self, name: str, other: str) -> None:
        self._call("swaps", name, other)

    def baseline_cuda_graph(self) -> None:
        self._call("baseline_cuda_graph")

    def skip_checks(self) -> None:
        self._call("skip_checks")

    @property
    def device(self) -> str:
        return str(self._call("device").decode())

    def has_nccl(self) -> bool:
        return bool(self._call("has_nccl"))

    def allocate(self, memory: Literal["host", "device"], bytes: int) -> int:
        """The address of zeroed memory that lives as long as the step. Host memory is pinned."""
        return int(self._call("allocate", ("host", "device").index(memory), bytes) or 0)

    def stream(self, index: int) -> int:
        return int(self._call("stream", index) or 0)

    # ---- Running. An exception from a body is raised here on its rank, and Error on the others.

    def commit(self) -> None:
        """Warns of an array that the program cannot reach, which is mostly a copy."""
        if self._own and not self._is_acting:
            self._compare_types()
        self._act("commit")
        for owner in sorted({owner for owner, holder in self._arrays if is_unshared(holder)}):
            warnings.warn(f'"{owner}" has an array that nothing else refers to; if it is a copy, '
                          "as from a[[0, 2]] or ascontiguousarray(), the original takes no part",
                          stacklevel=2)

    def run(self) -> None:
        self._act("run")

    def drain(self) -> None:
        self._act("drain")

    def sync(self) -> None:
        self._act("sync")

    def measure(self, path: Location) -> None:
        self._act("measure", os.fsencode(path))

    def load(self, path: Location) -> None:
        self._act("load", os.fsencode(path))

    def save(self, path: Location) -> None:
        self._act("save", os.fsencode(path))

    def add_candidates(self, path: Location) -> None:
        self._act("add_candidates", os.fsencode(path))

    def tune(self, steps: int) -> None:
        self._act("tune", steps)

    def time(self) -> Outcome:
        timing = native.Timing()
        self._act("time", ctypes.byref(timing))
        return outcome_of(timing)

    def outcome(self) -> Outcome | None:
        timing = native.Timing()
        return outcome_of(timing) if self._call("outcome", ctypes.byref(timing)) else None


def outcome_of(timing: native.Timing) -> Outcome:
    return Outcome(*(getattr(timing, field.name) for field in fields(Outcome)))
