"""Sorting sampled call stacks by the kind of work that they were doing."""
import re
from collections import Counter

Stack = tuple[str, ...]  # the outermost frame first
KERNEL = "_[k]"  # the suffix of a kernel frame, as flame graph tools expect
UNNAMED_JIT = "[compiled at run time]"
TOP_SYMBOLS = 8

USER, COLLECTOR, OTHER = "user code", "collecting garbage", "other kernel work"
KERNEL_KINDS = {kind: re.compile(pattern) for kind, pattern in {
    "waiting call": r"epoll|^ep_poll$|sys_p?poll|sys_p?select|io_uring_enter|^io_cqring_wait",
    "reading": r"recv(msg|from)|sys_readv?$|^io_(recv|read)$",
    "writing and TCP": r"send(msg|to|file)|sys_writev?$|^io_(send|write)$|^net_rx_action$"
                       r"|^tcp_v[46]_rcv$|sys_(accept4?|close|shutdown)$",
    "scheduling": r"^(__)?schedule$|^try_to_wake_up$|^finish_task_switch|sys_futex$"}.items()}
KINDS = [*KERNEL_KINDS, OTHER, COLLECTOR, USER]
# Functions of Go, V8, HotSpot and CPython. Debian's CPython has no frame pointers, so there the
# innermost frame must tell.
COLLECTORS = re.compile(r"^runtime\.(gc[A-Z]|bgsweep|scanobject|markroot)"
                        r"|^(gc_collect|(deduce|move)_unreachable|visit_(reachable|decref))"
                        r"|^((subtract|update)_refs|(list|dict|set|func|subtype|tuple)_?traverse)"
                        r"|^v8::internal::.*(CollectGarbage|Scaveng|MarkCompact|Marking|Sweep)"
                        r"|^(G1(Par|CM|Young|Full|Evac)|DefNew|MarkSweep|SerialFullGC|PSScavenge)")


def kind_of(stack: Stack) -> str:
    """The innermost frame that is known decides: a switch inside epoll_wait is scheduling."""
    if not stack[-1].endswith(KERNEL):
        return COLLECTOR if any(map(COLLECTORS.search, stack)) else USER
    return next((kind for frame in reversed(stack) if frame.endswith(KERNEL)
                 for kind, pattern in KERNEL_KINDS.items()
                 if pattern.search(frame.removesuffix(KERNEL))), OTHER)


def by_kind(stacks: Counter[Stack]) -> dict[str, int]:
    counts = dict.fromkeys(KINDS, 0)
    for stack, count in stacks.items():
        counts[kind_of(stack)] += count
    return counts


def top_symbols(stacks: Counter[Stack]) -> list[tuple[str, int]]:
    leaves: Counter[str] = Counter()
    for stack, count in stacks.items():
        leaves[stack[-1]] += count
    return leaves.most_common(TOP_SYMBOLS)


def folded(stacks: Counter[Stack]) -> str:
    return "".join(f"{';'.join(stack)} {count}\n" for stack, count in sorted(stacks.items()))
