"""The C library, as ctypes sees it. The structures are those of include/rehearse/."""
import ctypes
import functools
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

from .installation import LIBRARY, Error

CpuBody = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_int)
GpuChunkBody = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int)
GpuBody = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class Failure(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 2048)]

    def as_error(self) -> Error:
        return Error(self.message.decode(errors="replace"), self.status)


class Options(ctypes.Structure):
    _fields_ = [("device", c_char_p), ("staging", c_int), ("picks_gpu", c_bool)]


class Collective(ctypes.Structure):
    _fields_ = [*((name, c_void_p)
                  for name in ("input", "output", "input_counts", "output_counts")),
                *((name, c_int)
                  for name in ("call", "count", "root", "memory", "type", "op", "comm")),
                ("has_comm", c_bool), ("emulate", c_bool)]


class Timing(ctypes.Structure):
    _fields_ = [("winner", c_int), ("count", c_int), ("significant", c_bool),
                *((name, c_double) for name in ("gain", "baseline_us", "winner_us"))]


# By the names after "rh_step_": the result, and the arguments after the step.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "free end via_nccl capturable baseline_cuda_graph run_ahead skip_checks": (None,),
    "group choice after reads writes after_previous fuse refuse": (None, c_char_p),
    "wait swaps": (None, c_char_p, c_char_p),
    "send recv exchange": (None, c_char_p, c_char_p, c_int),
    "message_f outgoing_f incoming_f": (None, c_void_p, c_int, c_int, c_int),
    "cpu": (None, c_char_p, CpuBody, c_void_p),
    "gpu": (None, c_char_p, GpuBody, c_void_p),
    "copy": (None, c_char_p, c_int, c_void_p, c_void_p, c_size_t),
    "collective_f": (None, c_char_p, c_void_p),
    "state_f": (None, c_void_p, c_size_t, c_int, c_int),
    "gpu_chunked": (None, c_char_p, GpuChunkBody, c_void_p),
    "pieces chunks": (None, c_int),
    "grain": (None, c_size_t),
    "on_stream": (None, c_int, c_bool),
    "stream": (c_void_p, c_int),
    "allocate": (c_void_p, c_int, c_size_t),
    "device": (c_char_p,),
    "has_nccl": (c_bool,),
    "commit run drain sync outcome": (c_bool, c_void_p),
    "load save measure add_candidates": (c_bool, c_char_p, c_void_p),
    "time": (c_bool, c_void_p, c_void_p),
    "tune": (c_bool, c_int, c_void_p),
}


@functools.cache
def library() -> ctypes.CDLL:
    if not LIBRARY.exists():
        raise Error("this Rehearse was built without MPI, so it can only simulate; install it "
                    "again with mpicc on the PATH", 1)
    loaded = ctypes.CDLL(str(LIBRARY))
    for names, (result, *arguments) in SIGNATURES.items():
        for name in names.split():
            function = getattr(loaded, "rh_step_" + name)
            function.restype, function.argtypes = result, [c_void_p, *arguments]
    loaded.rh_step_create_f.restype = c_void_p
    loaded.rh_step_create_f.argtypes = [c_int, c_char_p, c_void_p, c_void_p]
    return loaded
