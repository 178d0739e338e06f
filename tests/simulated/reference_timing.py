"""A second simulator, written from the rules of the machine format, in exact fractions.

It knows no collectives and no overheads but the launch. It derives no synchronisation: whatever
needs an op simply waits for it. Hosts and streams are generators that yield what they wait for."""
from fractions import Fraction
from itertools import takewhile
from types import SimpleNamespace


def on_rank(quantity, rank):
    return Fraction(quantity[rank] if isinstance(quantity, list) else quantity)


def duration_us(size_bytes, bytes_per_s):
    return Fraction(size_bytes) * 10 ** 6 / Fraction(bytes_per_s)


def share_out(jobs):
    """Max-min fairness: all rates rise together until a resource is full or a cap is reached."""
    rising = list(jobs)
    for job in jobs:
        job.rate = 0
    while rising:
        room = {resource: (1 - sum(Fraction(job.rate) for job in jobs if resource in job.resources))
                / sum(resource in job.resources for job in rising)
                for resource in {resource for job in rising for resource in job.resources}}
        limits = [min(job.cap - job.rate, *map(room.get, job.resources)) for job in rising]
        for job in rising:
            job.rate += min(limits)
        rising = [job for job, limit in zip(rising, limits) if limit > min(limits)]


class GpuJob:
    """A kernel or a copy. `left` and all marks are in microseconds of its time alone."""

    def __init__(self, op, time_us, order, turn, urgent):
        self.order, self.turn, self.urgent = order, turn, urgent
        self.share, self.wave, self.bandwidth = (
            Fraction(str(op.get(key, default)))
            for key, default in (("share", 1), ("wave_us", 0), ("bandwidth_share", 0)))
        self.whole = self.left = time_us
        self.last_wave = max(0, min(self.wave, time_us - self.wave))
        self.slots, self.keeps_until = 0, None

    def wants(self):
        return self.share / 2 if self.left <= self.last_wave else self.share

    def next_change(self):
        marks = (0, self.last_wave, self.keeps_until or 0)
        return (self.left - max(mark for mark in marks if mark < self.left)) / self.rate


def hand_out(running, slots):
    for job in sorted(running, key=lambda job: not job.urgent):
        slots[job] += min(job.wants() - slots[job], 1 - sum(slots.values()))
    return slots


def serve(queue):
    """Sets the rates of what is ready on one engine of a GPU. Only jobs with the first one's
    `turn` run, and only up to the first with another."""
    queue = sorted(queue, key=lambda job: job.order)
    running = list(takewhile(lambda job: job.turn == queue[0].turn, queue))
    due, kept = hand_out(running, dict.fromkeys(running, 0)), dict.fromkeys(running, 0)
    for job in running:
        held = min(job.slots, job.wants())
        if not job.wave or due[job] >= held or job.left == job.keeps_until:
            job.keeps_until = None
            continue
        kept[job] = held
        if job.keeps_until is None:
            job.keeps_until = min(job.whole - job.wave, job.left - job.wave / 2)
    slots = hand_out(running, kept)
    traffic = sum(slots[job] / job.wants() * job.bandwidth for job in running)
    for job in queue:
        job.slots = slots.get(job, 0)
        job.rate = job.slots / job.wants() / (max(1, traffic) if job.bandwidth else 1)


class Simulation:
    def __init__(self, step, machine, schedule, step_count, high_priority_streams=()):
        self.high_priority_streams, self.engines = high_priority_streams, {}
        self.step, self.machine, self.schedule = step, machine, schedule
        self.now, self.jobs, self.done, self.waiting = Fraction(0), [], set(), []
        ranks = range(step.graph["ranks"])
        self.in_call, self.pending = [False for _ in ranks], [[] for _ in ranks]
        self.outboxes, self.hosts = [[] for _ in ranks], []
        for rank in ranks:
            self.start(self.host(rank, step_count), self.hosts)
        self.run()
        self.time_us = self.now / step_count

    def start(self, process, among=None):
        (self.waiting if among is None else among).append([process, lambda: True])

    def advance_one(self):
        """Hosts go last, so that they see all that has arrived at this instant."""
        for among in (self.waiting, self.hosts):
            for item in among:
                if item[1]():
                    item[1] = next(item[0], None)
                    if not item[1]:
                        among.remove(item)
                    return True
        return False

    def run(self):
        while True:
            while self.advance_one():
                pass
            self.jobs = [job for job in self.jobs if job.left]
            if not self.hosts:
                return
            share_out(self.jobs)
            for queue in self.engines.values():
                queue[:] = [job for job in queue if job.left]
                serve(queue)
            moving = [job for job in sum(self.engines.values(), self.jobs) if job.rate]
            elapsed = min(job.left / job.rate if job in self.jobs else job.next_change()
                          for job in moving)
            self.now += elapsed
            for job in moving:
                job.left -= elapsed * job.rate

    def work(self, time_us, resources=(), cap=Fraction(1)):
        job = SimpleNamespace(left=Fraction(time_us) * cap, cap=cap,
                              resources=resources or [object()])
        self.jobs.append(job)
        return lambda: not job.left

    def all_done(self, keys):
        return lambda: self.done.issuperset(keys)

    def node(self, rank):
        return rank // self.machine["ranks_per_node"]

    def host(self, rank, step_count):
        for turn in range(step_count):
            last_on = {}
            for place, (name, stream, pieces) in enumerate(self.schedule):
                op, key = self.step.ops[name], (turn, rank, name)
                needs = [(turn, rank, need) for need in self.step.needs[name]]
                if self.step.on_stream(name):
                    yield self.work(self.machine["gpu"]["launch_us"])
                    self.start(self.device_op(op, key, needs + last_on.get(stream, []), stream,
                                              (self.now, rank, place)))
                    last_on[stream] = [key]
                    continue
                yield self.all_done(needs)
                yield from self.host_op(op, key, pieces)
                self.done.add(key)
            yield self.all_done(sum(last_on.values(), []))

    def host_op(self, op, key, pieces):
        turn, rank, _ = key
        if op["kind"] == "cpu":
            for piece in range(pieces):
                yield self.work(on_rank(op["time_us"], rank) / pieces)
                if piece < pieces - 1:
                    yield from self.call(rank)
            return
        yield from self.call(rank)
        if op["kind"] == "send":
            for number, (source, _, _) in enumerate(self.step.messages(op)):
                if source == rank:
                    self.start(self.message(op, turn, number))
        if op["kind"] == "wait":
            posted = self.step.ops[op["for"]]
            end = 0 if posted["kind"] == "send" else 1
            self.in_call[rank] = True
            yield self.all_done([(turn, posted["name"], number) for number, message
                                 in enumerate(self.step.messages(posted)) if message[end] == rank])
            self.in_call[rank] = False

    def call(self, rank):
        while self.pending[rank]:
            self.pending[rank].pop(0)
            yield lambda: True

    def attention(self, rank, link):
        if link["progress"] == "in_calls" and not self.in_call[rank]:
            note = object()
            self.pending[rank].append(note)
            yield lambda: note not in self.pending[rank]

    def message(self, send, turn, number):
        source, target, size_bytes = self.step.messages(send)[number]
        receive = self.step.partner(send)
        within = self.node(source) == self.node(target)
        link = self.machine["intra_node" if within else "network"]
        sent = (turn, send["name"], number)
        if size_bytes <= link["eager_limit_bytes"]:
            self.done.add(sent)
        else:
            yield self.work(link["latency_us"])
            yield from self.attention(target, link)
            yield self.all_done([(turn, target, receive)])
            yield self.work(link["latency_us"])
            yield from self.attention(source, link)
        ends = [source, target] if within else [self.node(source), self.node(target)]
        self.outboxes[source].append(sent)
        yield lambda: self.outboxes[source][0] == sent
        yield self.work(duration_us(size_bytes, link["bandwidth_bytes_per_s"]),
                        [("out", within, ends[0]), ("in", within, ends[1])])
        self.outboxes[source].pop(0)
        yield self.work(link["latency_us"])
        self.done |= {sent, (turn, receive, number)}

    def copied_bytes(self, op, rank):
        if "serves" not in op:
            return op["bytes"]
        end = 0 if op["to"] == "host" else 1
        return sum(message[2] for message in self.step.messages(self.step.ops[op["serves"]])
                   if message[end] == rank)

    def device_op(self, op, key, needs, stream, issue):
        rank, gpu = key[1], self.machine["gpu"]
        device = (self.node(rank), rank % self.machine["ranks_per_node"] % gpu["per_node"])
        yield self.all_done(needs)
        if op["kind"] == "gpu":
            job = GpuJob(op, on_rank(op["time_us"], rank), (self.now, *issue),
                         "all" if gpu.get("mps") else rank, stream in self.high_priority_streams)
        else:
            time_us = duration_us(self.copied_bytes(op, rank), gpu["copy_bandwidth_bytes_per_s"])
            job = GpuJob(op, time_us, (self.now, *issue), key, False)
        self.engines.setdefault((device, op.get("to")), []).append(job)
        yield lambda: not job.left
        self.done.add(key)
