"""Seeded random problems of every kind, and how far the two engines' times of one lie apart."""
import json
from random import Random

import documents
import reference
from harness import ROOT
from random_inputs import (KEYS, GraphMaker, as_measured, random_graph, random_machine,
                           random_nccl, random_schedule)

TICK_US = 1e-4
OPS = {"kernels": "gpu gpu gpu copy cpu send", "collectives": "collective collective cpu gpu",
       "messages": "send send send cpu gpu collective",
       "every key": "send send collective collective gpu gpu cpu"}


class CrowdMaker(GraphMaker):
    """Many ranks, whose messages of all sizes meet on the links."""

    def __init__(self, random, kinds):
        super().__init__(random, kinds)
        self.ranks = random.randint(2, 40)

    def channel(self):
        random, name = self.random, self.name("channel")
        sizes = random.choice([[random.randint(1, 200000)], [800, 24000, 50000], range(200000)])
        self.channels[name] = [
            {"from": random.randrange(self.ranks), "to": random.randrange(self.ranks),
             "bytes": random.choice(sizes)} for _ in range(random.randint(1, 8) * self.ranks)]
        return name


def one_switch(random, _):
    return {**random_machine(random), "nodes": 64, "ranks_per_node": random.choice([1, 2, 4])}


def calibrated_link(random):
    def curve(fixed_us, us_per_byte):
        return [{"fixed_us": random.uniform(0, fixed_us), "us_per_byte": us_per_byte}]
    us_per_byte = random.uniform(5e-5, 1e-3)
    keys = {"one_way": curve(5, us_per_byte), "gap": curve(1, us_per_byte),
            "send_overhead": curve(1, 1e-5), "receive_overhead": curve(1, 1e-5),
            "rendezvous": random.choice(["fetched", "copied"]), "posts_progress": False,
            "in_order": True, "buffered_bytes": random.choice([256, 1e6]), "burst_bytes": 9000,
            "both_ways": random.uniform(1, 2), "ranks_to_fill": random.uniform(1, 4),
            "send_slowdown": 0.1, "receive_slowdown": 0.2, "return_us": 1.5}
    return {key: value for key, value in keys.items() if random.random() < 0.4}


def calibrated(random, folder):
    if random.random() < 0.3:
        name = random.choice(["dragonfly", "infiniband"])
        return json.loads((ROOT / "platforms" / f"{name}.json").read_text())
    machine = one_switch(random, folder)
    for link in ("network", "intra_node"):
        machine[link].update(calibrated_link(random))
    return machine


def dragonfly(random, folder):
    shape = {key: random.randint(1, 3) for key in (
        "nodes_per_switch", "switches_per_group", "links_between_switches", "links_between_groups")}
    return {**random.choice([one_switch, calibrated])(random, folder),
            "topology": {"shape": "dragonfly", "hop_us": round(random.random(), 5), **shape}}


def link_figures(random, bandwidth="bw", latency="lat", policy="sharing_policy",
                 policies=("SHARED", "SPLITDUPLEX", "FATPIPE")):
    return (f"{bandwidth}='{random.choice([1, 2.5, random.uniform(0.1, 20)])}GBps' "
            f"{latency}='{random.uniform(0, 3):.4f}us' {policy}='{random.choice(policies)}'")


def cluster(random):
    shape = random.choice([
        link_figures(random, "bb_bw", "bb_lat", "bb_sharing_policy", ["SHARED", "FATPIPE"]),
        "topology='TORUS' topo_parameters='4,4,3' limiter_link='3GBps'",
        "topology='FAT_TREE' topo_parameters='2;6,8;1,2;1,2'",
        "topology='DRAGONFLY' topo_parameters='3,2;2,2;4,1;2'"])
    return (f"<cluster id='c' prefix='n' suffix='' radical='0-47' speed='1Gf' "
            f"{link_figures(random)} {shape}/>")


def tree(random):
    """Hosts that forward for each other, over links that all differ."""
    hosts = range(40)
    return "".join([
        "<zone id='z' routing='Floyd'>", *(f"<host id='n{i}' speed='1Gf'/>" for i in hosts),
        *(f"<link id='l{i}' "
          f"{link_figures(random, 'bandwidth', 'latency', policies=['SHARED', 'FATPIPE'])}/>"
          for i in hosts),
        *(f"<route src='n{i}' dst='n{random.randrange(i)}'><link_ctn id='l{i}'/></route>"
          for i in hosts[1:]), "</zone>"])


def platform_file(random, folder):
    xml = ("<?xml version='1.0'?><!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>"
           f"<platform version='4.1'>{random.choice([cluster, cluster, tree])(random)}</platform>")
    return {**random.choice([one_switch, calibrated])(random, folder), "nodes": 40,
            "topology": folder.write("p.xml", xml.encode())}


MACHINES = {"one switch": one_switch, "calibrated links": calibrated, "dragonfly": dragonfly,
            "platform file": platform_file}


def ticks_apart(folder, ops, machine, seed):
    """For up to three random schedules; `ops` and `machine` are keys of the tables."""
    random = Random(f"{ops} {machine} {seed}")
    maker = random.choice([GraphMaker, CrowdMaker, CrowdMaker])(random, OPS[ops].split())
    graph = documents.graph(maker.ops(random.randint(2, 5)), maker.ranks, **maker.channels)
    if ops == "every key":
        graph = random_graph(random, random.randint(3, 6), OPS[ops], KEYS)
    if random.random() < 0.5:
        as_measured(random, graph["ops"])
    machine = MACHINES[machine](random, folder)
    if ops == "every key":
        machine["nccl"] = random_nccl(random)
    step = random.choice(reference.steps_of(graph, machine))
    drawn = [reference.to_document(random_schedule(random, step, 3), (),
                                   ops == "every key" and i % 2) for i in range(12)]
    steps = random.choice([1, 1, 3])
    lean_us = folder.examine("lean-times", graph, machine, drawn, steps)
    legal = [i for i, one in enumerate(lean_us) if not isinstance(one, str)][:3]
    times_us = folder.examine("times", graph, machine, [drawn[i] for i in legal], steps)
    return [round(abs(lean_us[i] - time_us) / TICK_US) for i, time_us in zip(legal, times_us)]
