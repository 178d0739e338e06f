"""Writes traces in the tracer's format, with times that are known on paper."""
import struct

NAME, BEGIN, END, SEND, RECEIVE, COLLECTIVE, DONE, SITE, SOURCE = 1, 2, 3, 6, 7, 8, 9, 11, 13
NO_CORE = 12
MESSAGES, COLLECTIVES, OTHER = 1, 2, 3


class Rank:
    """Each call takes `waits` microseconds, which a replay must not count. Its line is in a.c."""

    def __init__(self, rank):
        self.rank, self.now, self.records, self.slots, self.requests = rank, 0.0, [], {}, 0
        self.call("MPI_Init", OTHER, 0)

    def record(self, kind, value, wide, rest=b""):
        self.records.append(struct.pack("=IIq", kind, value, wide) + rest)

    def envelope(self, kind, mode, request, peer, size=0, context=0):
        return kind, mode, request, struct.pack("=QQiiii", context, size, self.rank, peer, 0, 0)

    def call(self, name, activity, line, *operations, waits=0.0):
        if (name, line) not in self.slots:
            slot = self.slots[name, line] = len(self.slots)
            self.record(NAME, slot, 32, struct.pack("=I28s", activity, name.encode()))
            if line:
                self.record(SITE, slot, line)
                self.record(SOURCE, 0, 32, struct.pack("=QI20s", line, line, b"solve\0a.c"))
        self.record(BEGIN, self.slots[name, line], round(1e3 * self.now))
        for operation in operations:
            self.record(*operation)
        self.now += waits
        self.record(END, 1, round(1e3 * self.now))

    def work(self, time):
        self.now += time

    def lose_core(self, time):
        self.record(NO_CORE, 0, round(1e3 * time))
        self.now += time

    def send(self, line, peer, size, name="MPI_Send", waits=0.0):
        self.call(name, MESSAGES, line, self.envelope(SEND, 0, 0, peer, size), waits=waits)

    def receive(self, line, peer, waits=0.0):
        self.call("MPI_Recv", MESSAGES, line, self.envelope(RECEIVE, 0, 0, peer), waits=waits)

    def post(self, line, sends, peer, size=0):
        self.requests += 1
        self.call("MPI_Isend" if sends else "MPI_Irecv", MESSAGES, line,
                  self.envelope(SEND if sends else RECEIVE, 1, self.requests, peer, size))
        return self.requests, peer

    def complete(self, line, requests, name="MPI_Waitall", waits=0.0):
        self.call(name, MESSAGES, line, waits=waits,
                  *(self.envelope(DONE, 0, request, peer) for request, peer in requests))

    def exchange(self, line, peers, size, waits=0.0):
        """Takes three lines."""
        self.complete(line + 2, [self.post(line + sends, sends, peer, size)
                                 for peer in peers for sends in (0, 1)], waits=waits)

    def collective(self, line, name="MPI_Allreduce", size=8, waits=0.0, context=0):
        self.call(name, COLLECTIVES, line, self.envelope(COLLECTIVE, 0, 0, 0, size, context),
                  waits=waits)


def write(folder, ranks, step, steps=10):
    """`step` gets a Rank and the step's number."""
    folder.mkdir()
    for number in range(ranks):
        rank = Rank(number)
        for index in range(steps):
            step(rank, index)
        rank.collective(0, "MPI_Finalize", 0)
        records = b"".join(rank.records)
        (folder / f"rank-{number}.trace").write_bytes(
            struct.pack("=8sIIiiI12s64s48x", b"RHTRACE2", 1, 152, number, ranks, 1, b"MPI", b"node")
            + struct.pack("=8sIIII", b"RHTRACE2", 2, 24 + len(records), 0, 0) + records)
    return folder.name
