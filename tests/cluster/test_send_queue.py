from hec_server.transfers.send_queue import FULL_BYTES, WINDOW_SECONDS, SendQueue


def test_a_copy_waits_while_an_earlier_worker_fills_the_link():
    queue = SendQueue()
    assert queue.ask("early", b"a", FULL_BYTES, "first copy", 0.0) == ["first copy"]
    assert queue.ask("late", b"a", FULL_BYTES, "second copy", 0.0) == []
    assert queue.ask("late", b"b", 1, "another chunk", 0.0) == ["another chunk"]
    assert queue.due(WINDOW_SECONDS / 2) == []
    assert queue.due(WINDOW_SECONDS * 2) == ["second copy"]


def test_a_slow_worker_holds_up_nobody():
    queue = SendQueue()
    for k in range(20):
        for worker in "slow", "other":
            assert queue.ask(worker, bytes([k]), FULL_BYTES // 4, k, k * WINDOW_SECONDS) == [k]


def test_a_lost_worker_gives_up_its_place():
    queue = SendQueue()
    for worker in "lost", "next":
        queue.ask(worker, b"a", FULL_BYTES, worker, 0.0)
    queue.forget("lost")
    assert queue.due(0.0) == ["next"]
