"""Threads, forks and OpenMP. Most tests need a process of their own."""

import os
import subprocess
import sys
import textwrap
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import strew

PRELUDE = """
import os, numpy as np
rng = np.random.default_rng(0)
index, src = rng.integers(0, 50_000, 400_000), rng.random((400_000, 4), np.float32)
def sums():
    import strew
    return strew.index_reduce(np.zeros((50_000, 4), np.float32), 0, index, src).tobytes()
def running_threads():
    return len(os.listdir("/proc/self/task"))
"""


def run(program, threads=3):
    """Its standard output. It must end by itself, and print no warning."""
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(program)],
        env={**os.environ, "OMP_NUM_THREADS": str(threads), "MKL_DYNAMIC": "false"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout.strip()


class Threads(unittest.TestCase):
    def test_threads_share_operands_and_a_plan(self):
        rng = np.random.default_rng(1)
        index, src = rng.integers(0, 999, 200_000), rng.random((200_000, 3))
        plan, zeros = strew.Plan(index, 999), np.zeros((999, 3))

        def sums(turn):
            return plan.reduce(zeros, src) if turn % 2 else strew.index_reduce(zeros, 0, index, src)

        for _ in range(5):  # threads come and go
            with ThreadPoolExecutor(4) as pool:
                results = {result.tobytes() for result in pool.map(sums, range(12))}
            self.assertEqual(results, {sums(0).tobytes()})

    def test_python_runs_during_a_call(self):
        table, index = np.zeros(1), np.broadcast_to(0, 20_000_000)
        has_seen_the_call = False
        interval = sys.getswitchinterval()
        self.addCleanup(sys.setswitchinterval, interval)
        sys.setswitchinterval(1000)  # so the worker keeps the GIL unless strew lets it go
        for _ in range(20):
            table[0] = 0
            worker = threading.Thread(
                target=strew.put_, args=(table, index, 1.0), kwargs={"reduce": "sum"}
            )
            worker.start()
            has_seen_the_call = table[0] < len(index)
            worker.join()
            if has_seen_the_call:
                break
        self.assertTrue(has_seen_the_call)

    def test_pytorch_is_not_needed_and_openmp_gives_the_threads(self):
        program = """
            import sys
            before = running_threads()
            sums()
            print(running_threads() - before, "torch" in sys.modules)
        """
        self.assertEqual(run(program), "2 False")

    def test_strew_follows_pytorchs_thread_count_and_leaves_it_alone(self):
        program = """
            import threading, torch
            results, before = set(), None
            for count in (1, 2, 4, 2):
                torch.set_num_threads(count)
                torch.ones(1 << 22).sum()
                before = running_threads()
                results.add(sums())
                assert running_threads() <= before, count
                assert torch.get_num_threads() == count
            torch.set_num_threads(1)
            def elsewhere():
                before = running_threads()
                results.add(sums())
                print(running_threads() <= before, len(results))
            threading.Thread(target=elsewhere).start()
        """
        self.assertEqual(run(program), "True 1")

    def test_one_openmp_runtime_whichever_is_imported_first(self):
        for first, second in (("strew", "torch"), ("torch", "strew")):
            program = f"""
                import re, {first}, {second}
                sums(), torch.ones(1 << 22).sum()
                maps = open("/proc/self/maps").read()
                print(len(set(re.findall(r"\\S*/lib[gi]?omp[-.5]\\S*", maps))))
            """
            self.assertEqual(run(program), "1", first)

    def test_a_forked_child_gets_the_same_bits_and_can_exit(self):
        program = """
            import sys, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            expected = sums()
            if os.fork() == 0:
                sys.exit(0 if sums() == expected else 1)
            print(os.wait()[1], sums() == expected)
        """
        self.assertEqual(run(program), "0 True")

    def test_a_forked_child_does_not_wait_for_the_calls_of_other_threads(self):
        program = """
            import signal, sys, threading, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            expected, done = sums(), threading.Event()
            def until_done():
                while not done.is_set():
                    sums()
            others = [threading.Thread(target=until_done) for _ in range(2)]
            for thread in others:
                thread.start()
            codes = set()
            for _ in range(12):
                if os.fork() == 0:
                    signal.alarm(20)
                    sys.exit(0 if sums() == expected else 1)
                codes.add(os.wait()[1])
                if codes != {0}:
                    break
            done.set()
            print(codes)
        """
        self.assertEqual(run(program), "{0}")

    def test_another_thread_may_change_an_index_during_a_call(self):
        program = """
            import contextlib, threading, strew
            count = 100_000
            table, rows = np.zeros((1000, 64), np.float32), np.ones((count, 64), np.float32)
            x, y = src[:, 0], src[:, 1]
            cases = [
                (index[:count] % 1000, 2**30, lambda i: strew.take(table, i)),
                (index[:count] % 64, 2**30, lambda i: strew.gather(rows, 1, i[:, None])),
                (index[:count] % 1000, 2**30, lambda i: strew.index_reduce(table, 0, i, rows)),
                (index[:count] % 1000, 2**30, lambda i: strew.gather_scatter(x, i, y, i)),
                (np.arange(count + 1), 2**30, lambda i: strew.segment_reduce(src[:count, 0], i)),
            ]
            for good, bad, call in cases:
                good, done = good.astype(np.int32), threading.Event()
                changing = good.copy()
                def change():
                    while not done.wait(rng.random() * 1e-4):
                        changing[:] = bad
                        changing[:] = good
                thread = threading.Thread(target=change)
                thread.start()
                for _ in range(200):
                    with contextlib.suppress(IndexError, ValueError):
                        call(changing)
                done.set()
                thread.join()
            print("survived")
        """
        self.assertEqual(run(program), "survived")

    def test_python_exits_while_daemon_threads_are_in_calls(self):
        program = """
            import threading, time
            def for_ever():
                while True:
                    sums()
            expected = sums()
            for _ in range(3):
                threading.Thread(target=for_ever, daemon=True).start()
            time.sleep(0.1)
            print(sums() == expected)
        """
        self.assertEqual([run(program) for _ in range(5)], ["True"] * 5)

    def test_routing_is_switched_while_other_threads_index(self):
        program = """
            import threading, torch, strew.torch
            done, wrong = threading.Event(), []
            def select():
                table, rows = torch.arange(9), torch.tensor([4])
                while not done.is_set():
                    wrong.extend({table.index_select(0, rows).item()} - {4})
            workers = [threading.Thread(target=select) for _ in range(2)]
            for worker in workers:
                worker.start()
            for _ in range(200):
                strew.torch.enable()
                torch.ones(99).sum()
                strew.torch.disable()
            done.set()
            print(wrong)
        """
        self.assertEqual(run(program), "[]")

    def test_the_workers_of_a_data_loader(self):
        program = """
            import warnings, torch, strew.torch
            warnings.simplefilter("ignore")
            strew.torch.enable()
            def routed(_):
                table = torch.zeros(50_000, 4)
                return table.index_add(0, torch.from_numpy(index), torch.from_numpy(src))
            expected = sums()
            loader = torch.utils.data.DataLoader(
                range(4), num_workers=2, collate_fn=routed, multiprocessing_context="fork"
            )
            print([batch.numpy().tobytes() == expected for batch in loader])
        """
        self.assertEqual(run(program), str([True] * 4))
