"""Writes Caliper's event traces for runs whose times are worked out here, in microseconds."""
import re

STRING, INT, UINT, NAME = 3, 1, 2, 8


class Rank:
    """One rank's file. `version` 2.11 has nanoseconds; 2.3 has microseconds, and its rank only in
    the globals; 2.7 has nothing but durations, in seconds. It is `without` "messages", or "mpi"."""

    def __init__(self, rank, size, clock_us=0.0, drift=0.0, version="2.11", without=None):
        self.without = without
        self.rank, self.size, self.version = rank, size, version
        self.clock_us, self.drift = clock_us, drift
        self.lines, self.ids, self.now, self.last = [], {}, 0.0, 0.0

    def node(self, attribute, data, parent=None):
        if (attribute, data, parent) not in self.ids:
            self.ids[attribute, data, parent] = number = 11 + len(self.ids)
            text = re.sub(r"([,=\\])", r"\\\1", str(data)).replace("\n", "\\n")
            self.lines.append(f"__rec=node,id={number},attr={attribute},data={text}"
                              + (f",parent={parent}" if parent else ""))
        return self.ids[attribute, data, parent]

    def attribute(self, name, kind=INT):
        return self.node(NAME, name, kind)

    def time(self):
        local = self.now * (1 + self.drift) + self.clock_us
        duration, self.last = local - self.last, local
        name, unit, value = {"2.11": ("time.offset.ns", "nsec", round(local * 1e3)),
                             "2.3": ("time.offset", "usec", round(local)),
                             "2.7": ("time.duration", "sec", duration / 1e6)}[self.version]
        unit_node = self.node(self.attribute("time.unit", STRING), unit, UINT)
        return {self.attribute(name, unit_node): value}

    def snapshot(self, references=(), **values):
        data = {self.attribute(key.replace("_", ".")): value for key, value in values.items()}
        data.update(self.time())
        if self.version != "2.3":
            data[self.attribute("mpi.rank")] = self.rank
        self.lines.append("__rec=ctx" + "".join(f",ref={node}" for node in references)
                          + ",attr=" + "=".join(map(str, data))
                          + ",data=" + "=".join(map(str, data.values())))

    def event(self, kind, name):
        key = "mpi.function" if str(name).startswith("MPI_") else "region"
        if isinstance(name, int):
            attribute = self.attribute(f"event.{kind}#iteration#main", INT)
        else:
            attribute = self.attribute(f"event.{kind}#{key}", STRING)
        self.snapshot([self.node(attribute, name)])

    def call(self, name, until, **message):
        if self.without == "mpi" and str(name).startswith("MPI_"):
            self.now = until
            return
        self.event("begin", name)
        self.now = until
        if message and not self.without:
            self.snapshot(**message)
        self.event("end", name)

    def work(self, name, time_us):
        self.call(name, self.now + time_us)

    def send(self, to, name="MPI_Send", time_us=1):
        """Returns when it began."""
        start = self.now
        self.call(name, start + time_us, mpi_msg_dst=to, mpi_msg_tag=0, mpi_msg_size=800)
        return start

    def receive(self, source, sent, name="MPI_Recv"):
        self.call(name, max(self.now, sent) + 2, mpi_msg_src=source, mpi_msg_tag=0,
                  mpi_msg_size=800)

    def text(self):
        facts = {"cali.caliper.version": self.version, "mpi.world.size": self.size,
                 "mpi.rank": self.rank}
        nodes = [self.node(self.attribute(key), value) for key, value in facts.items()]
        return "\n".join([*self.lines, "__rec=globals,ref=" + "=".join(map(str, nodes)), ""])


def world(size, **keys):
    """Ranks whose clocks are far apart."""
    return [Rank(rank, size, clock_us=1e5 * (rank * 7 % 5), **keys) for rank in range(size)]


def allreduce(ranks):
    end = max(rank.now for rank in ranks) + 10
    for rank in ranks:
        rank.call("MPI_Allreduce", end)


def shift(ranks, by):
    """Each rank sends to the one `by` further round the ring."""
    sent = [rank.send((rank.rank + by) % len(ranks)) for rank in ranks]
    for rank in ranks:
        source = (rank.rank - by) % len(ranks)
        rank.receive(source, sent[source])


def save(ranks, folder):
    folder.mkdir(exist_ok=True)
    for rank in ranks:
        (folder / f"{rank.size - rank.rank}.cali").write_text(rank.text())
    return folder
