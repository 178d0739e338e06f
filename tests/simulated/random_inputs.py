"""Seeded random graphs and machines that use every kind of op."""
import documents
from documents import op, wait

CALLS = ("barrier bcast reduce allreduce scan exscan reduce_scatter gather scatter allgather "
         "alltoall").split()
SIZES_BYTES = (0, 800, 24000, 32768, 50000, 300000)


def random_machine(random):
    progress = random.choice(["in_calls", "in_calls", "async"])
    gpu = {"aware_mpi": random.random() < 0.4, "per_node": random.randint(1, 2),
           "mps": random.random() < 0.5}
    if random.random() < 0.3:
        gpu.update(event_record_us=1, stream_wait_us=0.5, host_sync_us=2, copies_overlap=False,
                   copies_keep_stream=gpu["mps"])
    return documents.machine(
        {"progress": progress}, gpu, ranks_per_node=random.choice([1, 1, 2]),
        intra_node={"latency_us": 1, "bandwidth_bytes_per_s": 7e9, "eager_limit_bytes": 4096,
                    "progress": progress})


class GraphMaker:
    def __init__(self, random, kinds):
        self.random, self.kinds = random, kinds
        self.ranks = random.randint(1, 4)
        self.channels = {}
        self.count = 0

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def time_us(self):
        times = [self.random.randint(0, 150) for _ in range(self.ranks)]
        return times if self.random.random() < 0.5 else times[0]

    def memory(self):
        return self.random.choice(["host", "host", "device"])

    def channel(self):
        random, ranks = self.random, range(self.ranks)
        if self.channels and random.random() < 0.4:
            return random.choice(list(self.channels))
        line = [(rank, rank + 1) for rank in ranks[:-1]]
        pairs = random.choice([line, [pair[::-1] for pair in line], line + [(ranks[-1], 0)], None,
                               [tuple(random.choices(ranks, k=2)) for _ in range(3)]])
        name = self.name("channel")
        if pairs is None:
            self.channels[name] = {"grid": [self.ranks], "periodic": random.random() < 0.5,
                                   "bytes": random.choice(SIZES_BYTES)}
        else:
            self.channels[name] = [{"from": a, "to": b, "bytes": random.choice(SIZES_BYTES)}
                                   for a, b in pairs]
        return name

    def unit(self, kind, depth):
        """One op, or the few that must be chosen together."""
        random, name = self.random, self.name(kind)
        if kind == "cpu":
            return [op(name, kind, time_us=self.time_us(), pieces=random.choice([1, 1, 2, 3]))]
        if kind == "gpu":
            return [op(name, kind, time_us=self.time_us(), share=random.choice([0.3, 0.5, 1]))]
        if kind == "copy":
            return [op(name, kind, bytes=random.choice(SIZES_BYTES),
                       to=random.choice(["host", "device"]))]
        if kind == "collective":
            call = op(name, kind, call=random.choice(CALLS), bytes=random.choice(SIZES_BYTES),
                      root=random.randrange(self.ranks), memory=self.memory())
            return [call, wait(name)] if random.random() < 0.5 else [call]
        if kind == "send":
            channel, other = self.channel(), self.name("recv")
            return [op(name, "send", channel=channel, memory=self.memory()), wait(name),
                    op(other, "recv", channel=channel, memory=self.memory()), wait(other)]
        if kind == "group":
            return [op(name, kind, ops=self.ops(2, depth + 1))]
        return [op(name, kind, of=[self.alternative(depth + 1) for _ in range(2)])]

    def alternative(self, depth):
        ops = self.ops(1, depth)
        return ops[0] if len(ops) == 1 else op(self.name("group"), "group", ops=ops)

    def ops(self, unit_count, depth=0):
        random = self.random
        kinds = self.kinds + (["group", "choice"] if depth < 2 else [])
        left = [one for _ in range(unit_count) for one in self.unit(random.choice(kinds), depth)]
        density = random.choice([0.15, 0.3, 0.6])
        ops = []
        while left:
            earlier = [one["name"] for one in ops]
            one = random.choice([one for one in left if "for" not in one or one["for"] in earlier])
            left.remove(one)
            ops.append({**one, "after": [name for name in earlier if random.random() < density]})
        random.shuffle(ops)
        return ops


def random_graph(random, unit_count, kinds="cpu cpu gpu gpu copy collective send send"):
    maker = GraphMaker(random, kinds.split())
    ops = maker.ops(unit_count)
    return documents.graph(ops, maker.ranks, **maker.channels)


def random_schedule(random, step, most_streams):
    """It respects the dependences, but may deadlock."""
    order = []
    while len(order) < len(step.ops):
        order.append(random.choice([name for name, needs in step.needs.items()
                                    if name not in order and needs.issubset(order)]))
    streams = random.randint(1, most_streams)
    return [random.choice(step.forms(name, streams)) for name in order]


def random_priorities(random, step, schedule):
    """Some of the streams that a schedule uses."""
    used = sorted({stream for name, stream, _ in schedule if step.on_stream(name)})
    return [stream for stream in used if random.random() < 0.4]


def as_measured(random, ops):
    """Gives most kernels among `ops` the figures that only a measured graph has."""
    for one in ops:
        as_measured(random, one.get("ops", one.get("of", [])))
        if one["kind"] == "gpu":
            one.update(wave_us=random.choice([0, 7, 40, 200]),
                       bandwidth_share=random.choice([0, 0.4, 1]))
