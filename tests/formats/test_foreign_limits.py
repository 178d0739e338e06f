"""Tables, platforms and traces that claim too much are refused in little memory and time."""
import struct
import unittest

from test_limits import Capped
from documents import exchange, graph, machine, messages

LATENCY = "# OSU MPI Latency Test\n"
EVENT = ("__rec=node,id=20,attr=8,data=event.begin#region,parent=3\n"
         "__rec=node,id=21,attr=8,data=time.offset,parent=2\n"
         "__rec=node,id=22,attr=8,data=mpi.rank,parent=1\n"
         "__rec=node,id=23,attr=8,data=mpi.world.size,parent=1\n")


def cluster(radical, topology="FLAT", parameters=""):
    return (f"<cluster id='c' prefix='n' suffix='' radical='{radical}' speed='1Gf' bw='1GBps' "
            f"lat='1us' topology='{topology}' topo_parameters='{parameters}'/>")


def event(time_us=0, rank=0, ranks=1):
    return f"__rec=ctx,attr=20=21=22=23,data=solve={time_us}={rank}={ranks}\n"


def rank_block(rank=0, ranks=1):
    return struct.pack("8sIIii128x", b"RHTRACE1", 1, 152, rank, ranks)


class ForeignClaims(Capped):
    def refuse_file(self, command, name, content, cause):
        self.folder.write(name, content if isinstance(content, bytes) else content.encode())
        with self.subTest(cause):
            done = self.run_capped(*command.split(), name)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertRegex(done.stderr, f"{name}: .*{cause}")

    def test_benchmark_outputs(self):
        for text, cause in [(LATENCY * 1001, "more tables than the limit"),
                            (LATENCY + "8 1.0\n" * 100001, "more rows than the limit"),
                            (LATENCY + "8 1.0\n1e14 2.0\n", "no sound row"),
                            ("mpirun -np 65536 osu_alltoall\n"
                             "# OSU MPI All-to-All Personalized Exchange Latency Test\n"
                             + "".join(f"{2**i} 9.0\n" for i in range(20)), "the limit is")]:
            self.refuse_file("calibrate --json --import", "t.txt", text, cause)

    def test_platforms(self):
        self.folder.inputs(graph(exchange(), 2, halo=messages(8, (0, 1))), machine())
        entities = "".join(f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(12))
        hosts = "".join(f"<host id='{i}' speed='1f'/>" for i in range(8193))
        for head, inside, cause in [
                ("", cluster("0-4000000000"), "more hosts than the limit"),
                ("", cluster("0-7", "TORUS", "2000,2000,2000"), "more hosts than the limit"),
                ("", cluster("0-3", "FAT_TREE", "2;2,2;9999,9999;1,1"), "more links than"),
                ("", cluster("0-3", "FAT_TREE", "2;2,2;1,1;1,2000000000"), "more links than"),
                ("", cluster("0-99999", "DRAGONFLY", "1,1;1,1;100000,1;1"), "more links than"),
                ("", f"<zone id='z' routing='Floyd'>{hosts}</zone>", "more members than"),
                ("", "<zone>" * 100000, "nested deeper than the limit"),
                (f"<!DOCTYPE platform [<!ENTITY e0 'x'>{entities}]>", "<host id='&e12;'/>",
                 "entities")]:
            self.refuse_file("simulate g.json --machine", "p.xml",
                             f"{head}<platform version='4.1'>{inside}</platform>", cause)

    def test_traces(self):
        chain = "".join(f"__rec=node,id={i + 1},attr=20,parent={i}\n" for i in range(30, 5000))
        lane = struct.pack("8sIIII", b"RHTRACE1", 2, 2**32 - 1, 0, 0)
        for content, cause in [(EVENT + event(rank=2**40), "limit of 1048576 ranks"),
                               (EVENT + event(ranks=2**31 - 1), "limit of 1048576 ranks"),
                               (EVENT + event() * 1001, "limit of 1000 regions"),
                               (EVENT + event() + event(1e17), "limit of 100 days"),
                               (EVENT + chain, "nested deeper"),
                               (rank_block(rank=2**31 - 1), "limit of 1048576 ranks"),
                               (rank_block(ranks=2**31 - 1), "limit of 1048576 ranks"),
                               (rank_block() + lane, "cut off")]:
            self.refuse_file("report", "run.bin", content, cause)


if __name__ == "__main__":
    unittest.main()
