"""What a graph file means, written from the format's description and sharing no code with Rehearse.

It is slow and plain, so that it can be checked by reading."""
import itertools
import math

ON_STREAM = ("gpu", "copy")


def members(op):
    return op.get("ops") or op.get("of") or []


def open_up(ops, after=()):
    """Yields, for each way to choose, the chosen ops in file order and what each name covers."""
    if not ops:
        yield [], {}
        return
    first = ops[0]
    inherited = [*after, *first.get("after", [])]
    if first["kind"] == "choice":
        ways = [way for option in first["of"] for way in open_up([option], inherited)]
    elif first["kind"] == "group":
        ways = list(open_up(first["ops"], inherited))
    else:
        ways = [([{**first, "after": inherited}], {})]
    for (head, inside), (tail, later) in itertools.product(ways, open_up(ops[1:], after)):
        yield head + tail, {first["name"]: [op["name"] for op in head], **inside, **later}


def messages_of(channel):
    """Each (source, target, bytes) of a list, or of a grid with one axis."""
    if isinstance(channel, list):
        return [(message["from"], message["to"], message["bytes"]) for message in channel]
    (size,) = channel["grid"]
    return [(rank, peer % size, channel["bytes"]) for rank in range(size)
            for peer in (rank - 1, rank + 1) if channel["periodic"] or 0 <= peer < size]


def staging_copy(name, to):
    return {"name": f"{name}/to_{to}", "kind": "copy", "to": to, "serves": name}


class Step:
    """One way to choose: `ops` in file order, and what each `needs`, by name."""

    def __init__(self, graph, chosen, covers, staged):
        self.graph = graph
        self.waited = {op["for"] for op in chosen if op["kind"] == "wait"}
        self.ops, self.needs = {}, {}
        staging = {op["name"] for op in chosen if staged and op.get("memory") == "device"}
        kinds = {op["name"]: op["kind"] for op in chosen}
        copy_after = {op["name"]: self.blocks_on(op) + "/to_device" for op in chosen
                      if self.blocks_on(op) in staging and kinds[self.blocks_on(op)] != "send"}
        for op in chosen:
            name = op["name"]
            needs = {member for named in op["after"] for member in covers[named]}
            needs |= {copy_after[need] for need in needs if need in copy_after}
            if name in staging and op["kind"] != "recv":
                self.add(staging_copy(name, "host"), needs)
                needs = needs | {name + "/to_host"}
            self.add(op, needs | {op["for"]} if "for" in op else needs)
            if name in copy_after:
                self.add(staging_copy(self.blocks_on(op), "device"), {name})

    def add(self, op, needs):
        self.ops[op["name"]] = op
        self.needs[op["name"]] = needs

    def blocks_on(self, op):
        blocking = op["kind"] == "collective" and op["name"] not in self.waited
        return op["name"] if blocking else op.get("for")

    def on_stream(self, name):
        return self.ops[name]["kind"] in ON_STREAM

    def orders(self, start=()):
        """The permutations that respect every dependence, the first by file position first."""
        if len(start) == len(self.ops):
            yield start
        for name in self.ops:
            if name not in start and self.needs[name].issubset(start):
                yield from self.orders((*start, name))

    def awaited(self, name, rank):
        """The (rank, op) posts without which `rank` cannot get past the op."""
        posted = self.ops.get(self.blocks_on(self.ops[name]))
        if not posted:
            return set()
        if posted["kind"] == "collective":
            return {(peer, posted["name"]) for peer in range(self.graph["ranks"])}
        partner, messages = self.partner(posted), self.messages(posted)
        if posted["kind"] == "send":
            return {(target, partner) for source, target, _ in messages if source == rank}
        return {(source, partner) for source, target, _ in messages if target == rank}

    def messages(self, op):
        return messages_of(self.graph["channels"][op["channel"]])

    def partner(self, op):
        """The k-th send on a channel goes with its k-th receive."""
        ends = [other for other in self.ops.values() if other.get("channel") == op["channel"]]
        alike = [other for other in ends if other["kind"] == op["kind"]]
        return [other for other in ends if other not in alike][alike.index(op)]["name"]

    def deadlocks(self, order):
        """Plays the order with synchronous sends, and collectives that are barriers."""
        left = {rank: list(order) for rank in range(self.graph["ranks"])}
        posts, moved = set(), True
        while moved:
            before = len(posts)
            for rank, ops in left.items():
                while ops:
                    posts.add((rank, ops[0]))
                    if not self.awaited(ops[0], rank) <= posts:
                        break
                    ops.pop(0)
            moved = len(posts) > before
        return any(left.values())

    def forms(self, name, streams):
        """Each (name, stream, pieces) that the op can take."""
        if self.on_stream(name):
            return [(name, stream, 1) for stream in range(streams)]
        return [(name, 0, pieces + 1) for pieces in range(self.ops[name].get("pieces", 1))]

    def schedules(self, order, streams):
        return itertools.product(*(self.forms(name, streams) for name in order))

    def distinct_form(self, schedule):
        """Streams numbered by first use, and no cut while there is nothing to poll for."""
        numbers, in_flight, form = {}, set(), []
        for name, stream, pieces in schedule:
            in_flight = (in_flight | {name} & self.waited) - {self.ops[name].get("for")}
            if self.on_stream(name):
                stream = numbers.setdefault(stream, len(numbers))
            form.append((name, stream, pieces if in_flight else 1))
        return tuple(form)

    def priorities(self, schedule):
        """Each way to give streams high priority, as the set of the ops that are on them."""
        streams = {}
        for name, stream, _ in schedule:
            if self.on_stream(name):
                streams.setdefault(stream, set()).add(name)
        return [frozenset().union(*some) for count in range(len(streams) + 1)
                for some in itertools.combinations(streams.values(), count)]

    def distinct_priorities(self, high):
        """Only kernels have a priority, and one that they all have is none."""
        kernels = {name for name, op in self.ops.items() if op["kind"] == "gpu"}
        return frozenset() if kernels <= high else high & kernels

    def swaps_harmlessly(self, first, second, free_launches):
        """Two uncut cpu ops that wait for no stream, or two free launches on different streams."""
        def is_plain(name, _, pieces):
            return (self.ops[name]["kind"] == "cpu" and pieces == 1 and
                    not any(map(self.on_stream, self.needs[name])))
        if first[0] in self.needs[second[0]]:
            return False
        if self.on_stream(first[0]) and self.on_stream(second[0]):
            return free_launches and first[1] != second[1]
        return is_plain(*first) and is_plain(*second)

    def equivalents(self, form, free_launches):
        """All the distinct forms that harmless swaps lead to."""
        found, left = {form}, [form]
        while left:
            one = left.pop()
            swapped = {self.distinct_form((*one[:at], one[at + 1], one[at], *one[at + 2:]))
                       for at in range(len(one) - 1)
                       if self.swaps_harmlessly(one[at], one[at + 1], free_launches)}
            left += swapped - found
            found |= swapped
        return frozenset(found)


def steps_of(graph, machine):
    """A Step for each way to choose; the first has every first alternative."""
    staged = not machine["gpu"]["aware_mpi"]
    return [Step(graph, chosen, covers, staged) for chosen, covers in open_up(graph["ops"])]


def rivalry(steps, machine, streams):
    """Whether kernels, and whether copies, can get in each other's way, in any alternatives."""
    ops = {name: op for step in steps for name, op in step.ops.items()}.values()
    shares = sorted(op.get("share", 1) for op in ops if op["kind"] == "gpu")[-streams:]
    ranks_per_gpu = math.ceil(min(machine["ranks_per_node"], steps[0].graph["ranks"]) /
                              machine["gpu"]["per_node"])
    return (len(shares) > 1 and (sum(shares) > 1 or ranks_per_gpu > 1),
            streams > 1 and sum(op["kind"] == "copy" for op in ops) > 1)


def to_document(schedule, high=()):
    """`high` names the ops on high-priority streams."""
    streams = sorted({stream for name, stream, _ in schedule if name in high})
    return {"format": "rehearse-schedule/1", "high_priority_streams": streams,
            "order": [name if (stream, pieces) == (0, 1)
                      else {"op": name, "stream": stream, "pieces": pieces}
                      for name, stream, pieces in schedule]}


def from_document(document):
    entries = [{"op": item} if isinstance(item, str) else item for item in document["order"]]
    return tuple((item["op"], item.get("stream", 0), item.get("pieces", 1)) for item in entries)


def high_priority_ops(document, step):
    streams = document.get("high_priority_streams", [])
    return frozenset(name for name, stream, _ in from_document(document)
                     if step.on_stream(name) and stream in streams)
