"""Writes GPU profiles whose times are known on paper, as PyTorch and Nsight Systems would."""
import json
import sqlite3


class Process:
    """A host and its GPU. Launches take 4 us, and a host goes on 2 us after what it waited for."""

    def __init__(self, start=1000.0):
        self.now = start
        self.calls, self.device, self.ranges, self.mpi = [], [], [], []
        self.free = {}

    def work(self, time):
        self.now += time

    def call(self, name, time):
        self.calls.append({"name": name, "start": self.now, "time": time,
                           "id": len(self.calls) + 1})
        self.now += time
        return len(self.calls)

    def launch(self, name, time, stream=7, not_before=0, call="cudaLaunchKernel", **keys):
        correlation = self.call(call, 4)
        start = max(self.now, self.free.get(stream, 0), not_before)
        self.device.append({"name": name, "start": start, "time": time, "stream": stream,
                            "id": correlation, **keys})
        self.free[stream] = start + time
        return start + time

    def copy(self, direction, size):
        return self.launch(f"Memcpy {direction}", 5 + size / 1e4, call="cudaMemcpyAsync",
                           bytes=size)

    def synchronise(self):
        self.call("cudaDeviceSynchronize", max(max(self.free.values()) + 2 - self.now, 1))


def kineto(process, rank=0, ranks=1):
    def event(category, item, thread, **arguments):
        return {"ph": "X", "cat": category, "name": item["name"], "pid": 1, "tid": thread,
                "ts": item["start"], "dur": item["time"], "args": arguments}

    events = [event("user_annotation", item, 1) for item in process.ranges]
    events += [event("cuda_runtime", item, 1, correlation=item["id"]) for item in process.calls]
    events += [event("gpu_memcpy" if "bytes" in item else "kernel", item, item["stream"], device=0,
                     stream=item["stream"], correlation=item["id"], bytes=item.get("bytes"),
                     **item.get("args", {})) for item in process.device]
    return json.dumps({"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": ranks},
                       "traceEvents": events}, indent=1)


TABLES = {
    "StringIds": "id, value", "MPI_RANKS": "globalTid, rank",
    "MPI_COMMUNICATORS": "rank, commHandle, localRank, size, commUid",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId",
    "CUPTI_ACTIVITY_KIND_KERNEL": "start, end, globalPid, correlationId, streamId, shortName",
    "CUPTI_ACTIVITY_KIND_MEMCPY": "start, end, globalPid, correlationId, streamId, bytes, copyKind",
    "MPI_P2P_EVENTS": "start, end, globalTid, textId, commHandle, remoteRank, size, requestHandle",
    "MPI_START_WAIT_EVENTS": "start, end, globalTid, textId, requestHandle",
    "MPI_COLLECTIVES_EVENTS": "start, end, globalTid, textId, commHandle, size"}


def nsight(path, processes):
    """Each item of a process's `mpi` has a table, a name, a start, a time and the row's rest."""
    database = sqlite3.connect(path)
    database.execute("PRAGMA page_size = 512")
    for table, columns in TABLES.items():
        database.execute(f"CREATE TABLE {table} ({columns})")
    strings = {}

    def add(table, *row):
        database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def named(text):
        return strings.setdefault(text, len(strings))

    def times(item):
        return round(1e3 * item["start"]), round(1e3 * (item["start"] + item["time"]))

    for rank, process in enumerate(processes):
        owner = (100 + rank) << 24
        add("MPI_RANKS", owner + 1, rank)
        add("MPI_COMMUNICATORS", rank, 77, rank, len(processes), 1)
        for item in process.calls:
            add("CUPTI_ACTIVITY_KIND_RUNTIME", *times(item), owner + 1, item["id"],
                named(item["name"] + "_v7000"))
        for item in process.device:
            where = *times(item), owner, item["id"], item["stream"]
            if "bytes" in item:
                add("CUPTI_ACTIVITY_KIND_MEMCPY", *where, item["bytes"],
                    1 if "HtoD" in item["name"] else 2)
            else:
                add("CUPTI_ACTIVITY_KIND_KERNEL", *where, named(item["name"]))
        for item in process.mpi:
            add(item["table"], *times(item), owner + 1, named(item["name"]), *item["rest"])
    for text, number in strings.items():
        add("StringIds", number, text)
    database.commit()
    database.close()


def staged_halo(rank, steps, kernel_us=200):
    """Two ranks copy 100 kB out, trade them in 30 us, copy them in, and run a kernel."""
    p = Process()

    def mpi(table, name, time, *rests):
        p.mpi += [{"table": table, "name": name, "start": p.now, "time": time, "rest": rest}
                  for rest in rests]
        p.now += time

    for _ in range(steps):
        p.copy("DtoH", 100000)
        p.synchronise()
        mpi("MPI_P2P_EVENTS", "MPI_Irecv", 0.1, (77, 1 - rank, 100000, 1))
        mpi("MPI_P2P_EVENTS", "MPI_Isend", 0.1, (77, 1 - rank, 100000, 2))
        mpi("MPI_START_WAIT_EVENTS", "MPI_Waitall", 29.8, (1,), (2,))
        p.copy("HtoD", 100000)
        p.launch("stencil", kernel_us)
        p.synchronise()
        mpi("MPI_COLLECTIVES_EVENTS", "MPI_Allreduce", 5, (77, 16))
    return p
