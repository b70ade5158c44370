"""Sorting a profile's stacks by the kind of work."""
from c10k.analysis import stacks
from c10k.run import profile


def test_stacks_are_sorted_by_their_innermost_known_frame():
    def sample(*frames):
        return "".join(f"\t{'f' * 16 if ':' in frame else '4010'} {frame.strip(':')} (x)\n"
                       for frame in frames) + "\n"
    found = profile.read_stacks(
        sample(":__schedule", ":ep_poll", ":__x64_sys_epoll_wait", "epoll_wait")
        + sample(":ep_item_poll", ":do_epoll_wait", "epoll_wait") * 2
        + sample(":tcp_ack", ":tcp_sendmsg", ":io_send", ":__do_sys_io_uring_enter") * 3
        + sample(":tcp_recvmsg", "recv") * 4 + sample("send", "main") * 5
        + sample(":handle_mm_fault", "recvmsg") * 6
        + sample("runtime.findObject", "runtime.gcDrain") * 5
        + sample("deduce_unreachable") + sample("list_traverse.lto_priv.0"))
    assert stacks.by_kind(found) == {"scheduling": 1, "waiting call": 2, "writing and TCP": 3,
                                     "reading": 4, "user code": 5, "other kernel work": 6,
                                     "collecting garbage": 7}
    assert "main;send 5\n" in stacks.folded(found)
