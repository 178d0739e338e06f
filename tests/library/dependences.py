"""What a graph file orders, worked out with no code of the product's."""


def leaves(op):
    members = op.get("ops", op.get("of"))
    return [op] if members is None else [leaf for member in members for leaf in leaves(member)]


def ordered_pairs(graph):
    """The pairs (op, earlier op) that its dependences imply, over all alternatives."""
    named, needs = {}, {}

    def walk(ops, inherited):
        for op in ops:
            named[op["name"]] = [leaf["name"] for leaf in leaves(op)]
            after = inherited + op.get("after", []) + ([op["for"]] if "for" in op else [])
            needs[op["name"]] = after
            walk(op.get("ops", op.get("of", [])), after)

    def ancestors(name):
        return {earlier for need in needs[name] for leaf in named[need]
                for earlier in (leaf, *ancestors(leaf))}

    walk(graph["ops"], [])
    # Ranks that all waited for a receive before they sent would deadlock.
    ops = {op["name"]: op for op in leaves(graph)}
    for name, op in ops.items():
        posted = ops.get(op.get("for"), {})
        sends = [other["name"] for other in ops.values() if posted.get("kind") == "recv"
                 and other["kind"] == "send" and other["channel"] == posted["channel"]]
        needs[name] += sends if len(sends) == 1 else []
    return {(name, earlier) for name in ops for earlier in ancestors(name)}


def named_ahead(graph):
    """What ops come after, though it is described later. Without that, the baseline is wrong."""
    seen, ahead = set(), set()

    def walk(ops):
        for op in ops:
            ahead.update(set(op.get("after", [])) - seen)
            seen.add(op["name"])
            walk(op.get("ops", op.get("of", [])))

    walk(graph["ops"])
    return ahead
