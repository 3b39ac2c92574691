"""Runs one request on every contestant, interleaved, and takes the medians."""

import os
import resource
import select
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

from build import BENCH, ROOT, run

PATIENCE_SECONDS = 60  # for one answer
FEW_OPERATIONS = 2500
JVM_WARM_UP_SECONDS = (0.5, 2)  # the least, and the most if it is still getting faster


class Unsupported(Exception):
    pass


class Failed(Exception):
    pass


@contextmanager
def process(command, **options):
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.kill()
            if child.stdin:
                with suppress(BrokenPipeError):
                    child.stdin.close()


class Runner:
    """A contestant's process, which is stopped between its turns: no idle thread, compiler or
    collector of one contestant runs while another is timed."""

    def __init__(self, program, request, machine, ms, stack):
        def prepare():
            os.setpgrp()  # so that the kernel ends a stopped process whose driver has died
            if "one CPU" in machine:
                os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

        self.request = f"{request} {program.contestant.settings}"
        self.is_jvm = program.contestant.kind == "jvm"
        self.ms, self.operations, self.fewest = ms, 128, 1
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.child = stack.enter_context(process(program.command, preexec_fn=prepare, **pipes))

    def ask(self, line):
        self.child.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            print(line, file=self.child.stdin, flush=True)
        if not select.select([self.child.stdout], [], [], PATIENCE_SECONDS)[0]:
            self.child.kill()
            raise Failed(f"no answer in {PATIENCE_SECONDS} s")
        answer = self.child.stdout.readline()
        if not answer:
            raise Failed(f"it ended with status {self.child.wait()}")
        self.child.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if answer.startswith("unsupported"):
            raise Unsupported(answer.strip())
        return {key: float(value) for key, value in (word.split("=") for word in answer.split())}

    def measure(self):
        """Also sets the number of operations so that the next turn takes about `self.ms`."""
        if not self.ms:
            return self.ask(self.request)
        figures = self.ask(f"{self.request} n={self.operations} ms={self.ms}")
        fitting = round(self.ms * 1e6 / figures["ns"])
        self.operations = max(self.fewest, min(fitting, 200 * self.operations))
        return figures

    def warm_up(self):
        least, most = JVM_WARM_UP_SECONDS if self.is_jvm else (0, 0)
        best, started = float("inf"), None
        while True:
            figures = self.measure()
            started = started or time.monotonic()  # the first answer includes the start-up
            long_enough, improving = True, False
            if self.ms:
                long_enough = figures["ms"] > 0.4 * self.ms
                improving, best = figures["ns"] < 0.9 * best, min(best, figures["ns"])
            if long_enough and time.monotonic() - started >= (most if improving else least):
                break
        if self.ms and self.operations < FEW_OPERATIONS:
            self.outgrow_fixed_cost(figures["ns"])

    def outgrow_fixed_cost(self, ns):
        """A few slow operations may really be fast ones and one delay, such as a wait for the
        scheduler. If more of them prove much cheaper, the contestant gets more."""
        while True:
            self.operations = longer = 4 * self.operations
            previous, ns = ns, self.measure()["ns"]
            if ns > previous / 2:
                return
            self.fewest = longer
            self.operations = max(self.operations, longer)


class Compilation:
    """Takes a runner's place: the CPU time to compile compile_time/PROGRAM.cpp."""

    def __init__(self, program):
        self.source = BENCH / f"compile_time/{program.contestant.name}.cpp"
        self.compiler = program.compiler

    def measure(self):
        if not self.source.exists():
            raise Unsupported(f"there is no {self.source}")
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(self.compiler, "-std=c++23", "-O2", "-I", ROOT / "include", "-S", self.source, "-o-")
        return {"cpu_ns": 1e9 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)}

    def warm_up(self):
        self.measure()


def occupy_every_cpu(stack):
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    for _ in os.sched_getaffinity(0):
        stack.enter_context(process([sys.executable, "-c", spin]))


def race(programs, request, machine, repeat, ms):
    """Each contestant's median figures, or None for one that failed. A peer that lacks the
    feature is left out.

    A turn takes about `ms`, which is None if the request fixes its length."""
    runners, samples = {}, {}

    def attempt(contestant, step):
        try:
            return step()
        except (Unsupported, Failed) as error:
            del runners[contestant], samples[contestant]
            if isinstance(error, Failed) or contestant.kind == "weir":
                print(f"bench: {contestant.title} failed '{request}': {error}", file=sys.stderr)
                samples[contestant] = None
        return None

    with ExitStack() as stack:
        if "busy" in machine:
            occupy_every_cpu(stack)
        for program in programs:
            runner = (
                Compilation(program)
                if request == "compile"
                else Runner(program, request, machine, ms, stack)
            )
            runners[program.contestant], samples[program.contestant] = runner, []
            attempt(program.contestant, runner.warm_up)
        for repetition in range(repeat):
            for contestant, runner in list(runners.items())[:: -1 if repetition % 2 else 1]:
                if figures := attempt(contestant, runner.measure):
                    samples[contestant].append(figures)

    return {
        contestant: runs and {key: statistics.median(one[key] for one in runs) for key in runs[0]}
        for contestant, runs in samples.items()
    }
