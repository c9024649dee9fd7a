import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import offchart as oc
from offchart._engine.blocks import map_blocks, map_threads, spans, stream, thread_count


def test_results_come_in_order_whichever_ends_first():
    last_done = threading.Event()

    def task(shared, block):
        assert block == 2 or last_done.wait(30)
        last_done.set()
        return shared + block

    with oc.workers(threads=3):
        assert list(map_blocks(task, 10, range(3))) == [10, 11, 12]


def test_an_interrupt_leaves_the_remaining_blocks_undone():
    started = []

    def task(block):
        started.append(block)
        if block == 3:
            raise KeyboardInterrupt
        time.sleep(0.001)

    with oc.workers(threads=2), pytest.raises(KeyboardInterrupt):
        list(map_threads(task, range(1000)))
    assert len(started) < 10


def test_the_choice_of_threads_ends_with_its_block():
    before = thread_count()
    with oc.workers(threads=before + 1), oc.workers():
        assert thread_count() == before + 1
    assert thread_count() == before
    with pytest.raises(oc.InputError, match="threads must be"), oc.workers(threads=0):
        pass


def test_spans_cover_everything_once():
    assert spans(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert spans(0, 2) == []


def test_the_blas_limit_comes_back_when_the_last_of_two_overlapping_calls_ends():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        first, second = stream(abs, [1]), stream(abs, [2])
        next(first), next(second)
        list(first)
        assert blas_threads() == {1}
        list(second)
        assert blas_threads() == before
