"""Steps in Python, run on three ranks by test_python.py."""
import ctypes
import gc
import tempfile
import unittest
import warnings
import weakref

import numpy as np
from mpi4py import MPI

import rehearse

WORLD = MPI.COMM_WORLD
LEFT, RIGHT = ((WORLD.rank + way) % WORLD.size for way in (-1, 1))


class OnDevice:
    """Memory of the emulated device, as CuPy or PyTorch would offer it."""

    def __init__(self, step, count):
        self.__cuda_array_interface__ = {"data": (step.allocate("device", 8 * count), False),
                                         "shape": (count,), "typestr": "<f8", "version": 3}


class Steps(unittest.TestCase):
    def test_messages_and_collectives_carry_the_arrays(self):
        mine, theirs, total, everyones = np.zeros(4), np.zeros(4), np.zeros(4), np.zeros((3, 4))

        def fill(piece, pieces):
            part = slice(4 * piece // pieces, 4 * (piece + 1) // pieces)
            mine[part] = 10 * WORLD.rank + np.arange(4)[part]
        with rehearse.Step(WORLD, "ring") as step:
            step.cpu("fill", fill, pieces=4, writes="mine")
            step.exchange("shift", "ring", [(mine, RIGHT)], [(theirs, LEFT)], reads="mine")
            step.wait("shifted", "shift")
            step.collective("most", "allreduce", mine, total, op=MPI.MAX, after="fill")
            step.wait("found", "most")
            step.collective("share", "allgather", mine, everyones, after=["fill"])
            step.wait("shared", "share")
            step.state(theirs, total, everyones)
            step.commit()
            step.run()
            step.sync()
        self.assertEqual(list(theirs), [10 * LEFT + i for i in range(4)])
        self.assertEqual(list(total), [20, 21, 22, 23])
        self.assertEqual(list(everyones[:, 1]), [1, 11, 21])

    def test_device_arrays_go_through_copies_and_messages(self):
        streams = []
        with rehearse.Step(WORLD, "device", device="emulated") as step:
            mine, theirs = OnDevice(step, 5), OnDevice(step, 5)
            there, back = (np.frombuffer((ctypes.c_double * 5).from_address(address))
                           for address in (step.allocate("host", 40), step.allocate("host", 40)))
            there[:] = WORLD.rank
            step.copy("up", mine, there)
            step.gpu("kernel", streams.append, after="up")
            step.exchange("shift", "ring", [(mine, RIGHT)], [(theirs, LEFT)], after="kernel")
            step.wait("shifted", "shift")
            step.copy("down", back, theirs, after="shifted")
            step.commit()
            step.run()
            step.sync()
            self.assertEqual((list(back), len(streams)), ([LEFT] * 5, 1))

    def test_chunks_and_buckets_pass_the_check_of_rewrites(self):
        seed, mine, theirs, cuts = np.arange(7.0), np.zeros(7), np.zeros(7), set()
        sums = np.zeros((2, 7))

        def fill(chunk, chunks):
            part = slice(7 * chunk // chunks, 7 * (chunk + 1) // chunks)
            mine[part] = seed[part] = seed[part] + 1
            cuts.add(chunks)
        with rehearse.Step(WORLD, "rewritten") as step, tempfile.TemporaryDirectory() as folder:
            with step.group("shift", chunks=3):
                step.recv("recv", "ring", [(theirs, LEFT)])
                step.cpu("fill", fill)
                step.send("send", "ring", [(mine, RIGHT)], after="fill")
                step.wait("received", "recv")
                step.wait("sent", "send")
            for i in range(2):
                step.collective(f"sum{i}", "allreduce", theirs, sums[i], after="shift", fuse="sums")
            step.state(seed, sums)
            step.commit()
            step.measure(folder + "/graph.json")
            step.run()
        self.assertIn(3, cuts)
        self.assertEqual(list(sums[1]), [3 * (i + 1) for i in range(7)])

    def test_exception_of_a_body_reaches_its_caller_and_the_others_learn_of_it(self):
        with self.assertRaises(ZeroDivisionError if WORLD.rank == 1 else rehearse.Error):
            with rehearse.Step(WORLD, "failing") as step:
                step.cpu("divide", lambda: 1 / (WORLD.rank - 1))
                step.commit()
                step.run()
                step.sync()

    def test_array_that_mpi_would_misuse_on_one_rank_is_refused_on_all(self):
        frozen = np.zeros(4)
        frozen.flags.writeable = False
        for array, cause in ((np.zeros(8)[::2], "gaps"), ([0.0] * 4, "of type list"),
                             (frozen, "read-only"), (np.zeros(3), "do not fit"),
                             (np.zeros(4, np.float32), "differ in type"),
                             (np.zeros((2, 2), order="F"), "Fortran"),
                             (np.zeros(4, ">f8"), "no type")):
            with self.subTest(cause), rehearse.Step(WORLD, "wrong") as step:
                step.collective("sum", "allreduce", np.zeros(4),
                                array if WORLD.rank == 2 else np.zeros(4))
                step.wait("summed", "sum")
                self.assertRaisesRegex(rehearse.Error, f'"sum".*{cause}', step.commit)

    def test_uneven_blocks_are_gathered_and_one_of_the_wrong_size_is_refused(self):
        mine, everyones = np.full(WORLD.rank + 1, WORLD.rank), np.zeros(6, int)
        with rehearse.Step(WORLD, "uneven") as step:
            step.collective("share", "allgather", mine, everyones, output_counts=[1, 2, 3])
            step.commit()
            step.run()
        self.assertEqual(list(everyones), [0, 1, 1, 2, 2, 2])
        for call, arrays, key in (("gather", (mine, everyones), "output_counts"),
                                  ("scatter", (everyones, mine), "input_counts")):
            with self.subTest(call), rehearse.Step(WORLD, "uneven") as step:
                step.collective("share", call, *arrays, **{key: [1, 3, 2]})
                self.assertRaisesRegex(rehearse.Error, "do not fit", step.commit)

    def test_message_into_an_array_of_another_type_is_refused_on_all(self):
        mine, theirs = np.zeros(4), np.zeros(4, np.int64 if WORLD.rank == 2 else float)
        with rehearse.Step(WORLD, "mixed") as step:
            step.exchange("shift", "ring", [(mine, RIGHT)], [(theirs, LEFT)])
            self.assertRaisesRegex(rehearse.Error, "rank 1 sends items of DOUBLE .* INT64_T",
                                   step.commit)

    def test_arrays_of_one_op_may_share_memory_only_to_be_read(self):
        a = np.zeros(12)
        for outgoing, incoming, is_wrong in (((0, 0), (4, 8), False), ((0, 0), (3, 8), True),
                                             ((0, 0), (4, 7), True), ((8, 3), (0, 4), True)):
            with self.subTest(incoming), rehearse.Step(WORLD, "shared") as step:
                step.exchange("shift", "ring",
                              [(a[at:at + 4], peer) for at, peer in zip(outgoing, (RIGHT, LEFT))],
                              [(a[at:at + 4], peer) for at, peer in zip(incoming, (LEFT, RIGHT))])
                if is_wrong:
                    self.assertRaisesRegex(rehearse.Error, "another message uses", step.commit)
                else:
                    step.commit()
        with rehearse.Step(WORLD, "shared") as step:
            step.collective("sum", "allreduce", a[:8], a[4:])
            self.assertRaisesRegex(rehearse.Error, "share memory", step.commit)

    def test_copy_that_would_transpose_is_refused(self):
        with rehearse.Step(WORLD, "transposed") as step:
            step.copy("copy", np.zeros((2, 3)), np.zeros((2, 3), order="F"))
            self.assertRaisesRegex(rehearse.Error, "Fortran", step.commit)

    def test_accidental_copies_are_warned_of_and_views_are_not(self):
        grid, total = np.zeros((4, 4)), np.zeros(4)
        with rehearse.Step(WORLD, "copies") as step, warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            step.collective("view", "allreduce", grid[0], total)
            step.collective("packed", "allreduce", np.ascontiguousarray(grid[:, 0]), total)
            step.collective("picked", "allreduce", grid[[1]].reshape(-1), total)
            step.commit()
        self.assertEqual([str(each.message).split()[0] for each in said], ['"packed"', '"picked"'])

    def test_step_that_is_not_freed_keeps_its_arrays(self):
        step, array = rehearse.Step(WORLD, "dropped"), np.zeros(4)
        step.state(array)
        step, array = weakref.ref(step), weakref.ref(array)
        gc.collect()
        self.assertIsNotNone(array())
        step().free()
        self.assertIsNone(array())

    def test_body_that_would_not_run_or_would_free_its_step_is_an_error(self):
        def generator():
            yield
        for body, kind, cause in ((generator, TypeError, "generator"),
                                  (lambda: step.free(), rehearse.Error, "is running")):
            with self.subTest(cause), rehearse.Step(WORLD, "misused") as step:
                step.cpu("work", body)
                step.commit()
                self.assertRaisesRegex(kind, cause, step.run)


if __name__ == "__main__":
    unittest.main()
