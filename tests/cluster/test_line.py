from hec_server.scheduler.line import FULL_BYTES, WINDOW_SECONDS, Line


def test_a_copy_waits_while_an_earlier_worker_fills_the_link():
    line = Line()
    assert line.ask("early", b"a", FULL_BYTES, "first copy", 0.0) == ["first copy"]
    assert line.ask("late", b"a", FULL_BYTES, "second copy", 0.0) == []
    assert line.ask("late", b"b", 1, "another chunk", 0.0) == ["another chunk"]
    assert line.due(WINDOW_SECONDS / 2) == []
    assert line.due(WINDOW_SECONDS * 2) == ["second copy"]


def test_a_slow_worker_holds_up_nobody():
    line = Line()
    for k in range(20):
        for worker in "slow", "other":
            assert line.ask(worker, bytes([k]), FULL_BYTES // 4, k, k * WINDOW_SECONDS) == [k]


def test_a_lost_worker_gives_up_its_place():
    line = Line()
    for worker in "lost", "next":
        line.ask(worker, b"a", FULL_BYTES, worker, 0.0)
    line.forget("lost")
    assert line.due(0.0) == ["next"]
