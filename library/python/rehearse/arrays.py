"""Finds the memory of a NumPy array, or of anything with __cuda_array_interface__."""
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

HOST, DEVICE = 0, 1
MPI_TYPES = {"f4": "FLOAT", "f8": "DOUBLE", "c8": "C_FLOAT_COMPLEX", "c16": "C_DOUBLE_COMPLEX",
             "b1": "C_BOOL", **{f"{kind}{size}": f"{name}{8 * size}_T" for size in (1, 2, 4, 8)
                                for kind, name in (("i", "INT"), ("u", "UINT"))}}


@dataclass(frozen=True)
class Buffer:
    address: int
    count: int
    item_bytes: int
    mpi_type: str  # its name in mpi4py
    memory: int
    is_by_columns: bool = False  # in Fortran's order, and not also in C's


def is_dense(shape: tuple[int, ...], strides: tuple[int, ...], item_bytes: int) -> bool:
    expected = item_bytes
    for length, stride in zip(shape, strides):
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True


def is_written_over(written: Sequence[Buffer], read: Sequence[Buffer]) -> bool:
    """Whether one that is written shares memory with any other."""
    ends = {True: 0, False: 0}  # of those that start earlier, by whether they are written
    for start, end, is_written in sorted(
            (buffer.address, buffer.address + buffer.count * buffer.item_bytes, side is written)
            for side in (written, read) for buffer in side if buffer.count):
        if start < ends[True] or is_written and start < ends[False]:
            return True
        ends[is_written] = max(ends[is_written], end)
    return False


def is_unshared(holder: list[Any]) -> bool:
    """Whether nothing but `holder`, a list of one array, leads to that array's memory."""
    def is_alone(objects: list[Any], references: int) -> bool:
        nobodys = [object()]
        return sys.getrefcount(objects[0]) == sys.getrefcount(nobodys[0]) + references
    if not is_alone(holder, 0) or not hasattr(holder[0], "flags"):
        return False
    return bool(holder[0].flags["OWNDATA"]) or (
        hasattr(holder[0].base, "flags") and holder[0].base.flags["OWNDATA"]
        and is_alone([holder[0].base], 1))


def buffer_of(array: Any, is_written: bool) -> Buffer:
    """Raises ValueError for what MPI could not use in place."""
    memory = DEVICE if hasattr(array, "__cuda_array_interface__") else HOST
    view = getattr(array, "__cuda_array_interface__" if memory else "__array_interface__", None)
    if view is None or not isinstance(view["data"], tuple) or not hasattr(array, "__len__") \
            and not memory:
        raise ValueError(f"a buffer is a NumPy array or has __cuda_array_interface__, "
                         f"but this is of type {type(array).__name__}")
    order, code = view["typestr"][0], view["typestr"][1:]
    if code not in MPI_TYPES or order not in ("|", "<" if sys.byteorder == "little" else ">"):
        raise ValueError(f"MPI has no type for items of type {view['typestr']}")
    (address, is_read_only), shape, strides = view["data"], view["shape"], view.get("strides")
    item_bytes, count = int(code[1:]), math.prod(shape)
    is_by_rows = not count or not strides or is_dense(shape[::-1], strides[::-1], item_bytes)
    if not is_by_rows and not is_dense(shape, strides, item_bytes):
        raise ValueError("a view with gaps cannot be a buffer; pack it in an op of its own")
    if is_written and is_read_only:
        raise ValueError("a read-only array cannot be written to")
    return Buffer(address, count, item_bytes, MPI_TYPES[code], memory, not is_by_rows)


# For the input and the output of each call: whether it holds a block for each rank, and whether
# only the root has it. None where the call has no such array.
SIDES = {"bcast": (None, (False, False)), "reduce": ((False, False), (False, True)),
         "allreduce": ((False, False), (False, False)), "scan": ((False, False), (False, False)),
         "exscan": ((False, False), (False, False)),
         "reduce_scatter": ((True, False), (False, False)),
         "gather": ((False, False), (True, True)), "scatter": ((True, True), (False, False)),
         "allgather": ((False, False), (True, False)), "alltoall": ((True, False), (True, False))}


def block_count(call: str, buffers: Sequence[Buffer | None],
                counts: Sequence[Sequence[int] | None], ranks: int, rank: int,
                root: int) -> int:
    """The items in a block of a collective call. Raises ValueError where MPI would overrun."""
    blocks: set[float] = set()
    used: dict[str, list[Buffer]] = {"input": [], "output": []}
    if len({buffer.mpi_type for buffer in buffers if buffer}) > 1:
        raise ValueError("its input and its output differ in type")
    if len({buffer.is_by_columns for buffer in buffers if buffer}) > 1:
        raise ValueError("one of its arrays is in C's order, and the other in Fortran's")
    for key, side, buffer, each in zip(("input", "output"), SIDES[call], buffers, counts):
        if each is not None and len(each) != ranks:
            raise ValueError(f"{key}_counts has {len(each)} counts for {ranks} ranks")
        if side is None or (side[1] and rank != root):
            continue
        if buffer is None:
            raise ValueError(f"needs its {key}")
        used[key].append(buffer)
        if each is not None and (sum(each) != buffer.count or not side[0]):
            raise ValueError(f"its {key} does not consist of the blocks of {key}_counts")
        if each is None:
            blocks.add(buffer.count / (ranks if side[0] else 1))
    if is_written_over(used["output"], used["input"]):
        raise ValueError("its input and its output share memory; give two arrays")
    if blocks:  # A side without counts holds the block that the other side's counts give this rank.
        blocks.update(each[rank] for each in counts if each is not None)
    if len(blocks) > 1 or any(block % 1 for block in blocks):
        raise ValueError(f"the sizes of its arrays do not fit {call} among {ranks} ranks")
    return int(max(blocks, default=0))
