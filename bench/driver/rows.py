"""What is measured, and the targets. Weir's speed targets are stated here and nowhere else."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One figure of one request. Lower is better, and a ratio is a peer's figure over Weir's."""

    request: str
    title: str = ""  # the request itself, if empty
    target: float = 0.9  # the least ratio to the best C++ peer; 0.9 is a tie within noise
    jvm_target: float | None = None  # the same for the best JVM peer
    figure: str = "ns"  # of those in the answer
    unit: str = "ns"
    machine: str = ""  # or "one CPU", or "busy", or both
    sleepers_only: bool = False  # peers that spin through a trickle set no target
    headline: bool = False  # in the chart

    @property
    def label(self):
        return self.title or self.request + (f" ({self.machine})" if self.machine else "")


@dataclass(frozen=True)
class Limit:
    """A figure of Weir's alone, and the most that it may be."""

    request: str
    label: str
    figure: str
    most: float


TRICKLE = "trickle threads=8 rate=5000"

MAIN = [
    Row("post threads=2", "post, 1 submitter, 2 threads", 5, 2, headline=True),
    Row("post submitters=4 threads=8", "post, 4 submitters, 8 threads", 4, 2, headline=True),
    Row("post core=2 threads=200", "post, 1 submitter, core 2, max 200", 8, 2, headline=True),
    Row("post threads=2 capture=40", "post, 40-byte capture", 5),
    Row("post threads=2 capture=200", "post, 200-byte capture", 3),
    Row("post core=2 threads=200 work=1000", "1 µs tasks, max 200", 1.15),
    Row("submit threads=2 batch=1000", "submit 1,000, then get them", 5, headline=True),
    Row("submit threads=2 batch=1", "submit and get, one at a time", 50),
    Row("dispatch threads=2 limit=256", "dispatcher, limit 256", 5, headline=True),
    Row("cold_burst core=2 threads=256", "256 tasks of 20 ms, cold: p99 start", 1.1,
        figure="p99_start_ns", unit="ms"),
    Row("parked_burst threads=256", "256 tasks of 20 ms, threads parked: p99 start",
        figure="p99_start_ns", unit="ms"),
    Row(TRICKLE, "5,000 tasks a second: CPU per task", figure="cpu_ns", unit="µs"),
    Row(TRICKLE, "5,000 tasks a second: median start", figure="median_start_ns", unit="µs",
        sleepers_only=True),
    Row("borrow threads=1 objects=8", "borrow and return, 1 thread", 8, 4, headline=True),
    Row("borrow threads=2 objects=8", "borrow and return, 2 threads, 8 objects", jvm_target=4),
    Row("borrow threads=16 objects=4", "borrow and return, 16 threads, 4 objects", jvm_target=2),
    Row("borrow_across", "borrow here, return there", 2, 2),
    Row("borrow_checked", "borrow with validate and reset", 2, 2),
    Row("borrow_aging", "borrow with lifetimes on", 2, 2),
    Row("borrow_keyed keys=8", "borrow by key, 8 keys", 2, 2),
    Row("borrow_exhausted waiters=64", "borrow, exhausted, 64 waiters", 2, 2),
    Row("borrow_exhausted waiters=64 ms=100", "borrow, exhausted, 64 waiters: worst wait", 2, 2,
        figure="worst_wait_ns", unit="ms"),
]  # fmt: skip


def grid(pattern, *values, **fields):
    """A row for each value, or tuple of values, put into the pattern."""
    tuples = (value if isinstance(value, tuple) else (value,) for value in values)
    return [Row(pattern.format(*each), **fields) for each in tuples]


ON_EVERY_MACHINE = (
    "post threads=2",
    "post submitters=4 threads=8",
    "post_blocking threads=2 queue=16",
    "submit threads=2 batch=1000",
    "submit threads=2 batch=16",
    "submit threads=2 batch=1",
    "dispatch threads=2 limit=256",
    "channel capacity=1024",
    "borrow threads=16 objects=4",
)

WIDE = [
    *grid("post threads=2 capture={}", 16, 64, 1000, "shared_ptr"),
    *grid("post threads=8 work={}", 100, 10_000, 100_000),
    *grid("post threads=2 work={}", 1_000_000, unit="µs"),
    *grid("post submitters={} threads=8", 2, 16, 64),
    *grid("post threads={}", 1, 16, 2000),
    *grid("post core=2 threads=8 queue_first=1 submitters={}", 1, 4),
    *grid("sized threads=200 steps={} sleep={}", (20_000, 0), (1_000_000, 0), (0, 1_000_000),
          (0, 10_000_000), (100_000, 1_000_000), (500_000, 500_000), unit="µs"),
    *grid("post_inside submitters={} threads={}", (1, 2), (4, 8)),
    *grid("post_chain chains={} threads={}", (1, 2), (2, 2), (16, 8)),
    *grid("post_hooked threads=2 submitters={}", 1, 4),
    *grid("post_watched threads={}", 2, 200),
    *grid("try_post threads=2 queue={} submitters={}", (16, 1), (1024, 1), (1024, 4)),
    *grid("post_blocking threads=2 queue={} submitters={}", (1, 1), (16, 1), (16, 16),
          (16, 64), (256, 64)),
    *grid("overflow threads=2 policy={}", "reject", "caller_runs", "discard", "discard_oldest"),
    *grid("submit submitters={} threads={} batch={}", (1, 2, 16), (1, 200, 1000), (4, 8, 1),
          (4, 8, 1000), (64, 8, 16)),
    *grid("channel producers={} consumers={} capacity={}", (1, 1, 1), (1, 1, 1024), (4, 1, 1024),
          (1, 4, 1024), (4, 4, 16), (4, 4, 1024)),
    *grid("dispatch threads=2 source={}", "push", "batch", "channel"),
    *grid("dispatch threads={} results={}", (2, "unordered"), (2, "ordered"), (8, "ordered")),
    *grid("dispatch threads={} limit={}", (2, 1), (2, 16), (200, 4096)),
    *grid("post_priority threads={} submitters={} every={}", (2, 1, 3), (2, 1, 100), (8, 4, 3),
          target=2),
    *grid("post_deadline threads={} submitters={}", (2, 1), (8, 4)),
    *grid("post_shedding threads={} submitters={}", (2, 1), (8, 4)),
    *grid("post_bulk threads=2 batch={}", 16, 1000),
    *grid("strand threads=2 strands={} submitters={}", (1, 1), (1, 4), (16, 1), (1000, 1), target=2),
    *grid("keyed_strand threads=2 strands={}", 16, 1000),
    *grid("timer_cancel threads=2 pending={}", 1, 1000, 100_000, target=2),
    *grid("timer_fire threads=2 pending={}", 1000, 100_000),
    *grid("group threads=2 batch={}", 4, 100, 10_000, target=1),
    *grid("group threads=2 batch={} work=1000", 4, 1000),
    *grid("group_tree threads=2 depth={}", 4, 14, target=1),
    *grid("group_tree threads=2 depth={} work=1000", 10),
    *grid("for_each threads=2 size={}", 100, 10_000, 1_000_000),
    *grid("for_each threads={} size={} work={} uneven={}", (2, 1000, 1000, 0), (2, 1000, 1000, 1)),
    *grid("then threads=2 links={} batch={}", (1, 1), (1, 1000), (1000, 1), target=1),
    *grid("when_all threads=2 batch={}", 4, 1000, target=1),
    *grid("when_any threads=2 batch={}", 4, 1000, target=1),
    *grid("await_schedule threads=2 coroutines={}", 1, 16),
    *grid("await_future threads=2 coroutines={}", 1, 16),
    *grid("borrow threads={} objects={}", (1, 1000), (2, 1), (64, 8), (64, 64)),
    *grid("borrow_keyed threads={} keys={}", (1, 32), (2, 8), (2, 32)),
    *grid("{}", *ON_EVERY_MACHINE, machine="one CPU"),
    *grid("{}", *ON_EVERY_MACHINE, machine="busy"),
    *grid("submit threads=2 batch={}", 16, 1, machine="one CPU, busy"),
    Row("compile", "compile a file that posts a lambda", 1, figure="cpu_ns", unit="ms"),
]  # fmt: skip


def rows_for(request):
    """Rows for a request of the user's own, with the figures that its workload has."""
    workload = request.split()[:1]
    figures = {(row.figure, row.unit) for row in MAIN if row.request.split()[:1] == workload}
    return [
        Row(request, f"{request}: {figure}" if len(figures) > 1 else "", figure=figure, unit=unit)
        for figure, unit in sorted(figures or {("ns", "ns")})
    ]


# Allocations are counted in a million operations, once as many have warmed the pool.
MEMORY = [
    Limit("steady_post", "allocations in a million posts of 48 bytes", "allocations", 0),
    Limit("steady_submit", "allocations in a million futures", "allocations", 0),
    Limit("steady_borrow", "allocations in a million borrows", "allocations", 0),
    Limit("steady_dispatch", "allocations in a million dispatched items", "allocations", 0),
    Limit("backlog", "bytes of an idle pool, beside its stacks", "idle_bytes", 65_536),
    Limit("backlog", "bytes for each of a million queued tasks", "bytes_per_task", 80),
    Limit("backlog", "bytes of the pool once they have run", "drained_bytes", 65_536),
]
