import random
import threading
import time

from ansible_collections.hearth.openstack.plugins.module_utils._engine.cloud.slots import Slots

from tests.support.project import until


def answer(slots, seconds, times, sort="GET /ports"):
    for _ in range(times):
        slots.answered(sort, time.monotonic(), seconds)


def test_a_burst_of_429s_halves_once_and_good_replies_restore():
    slots, started = Slots(8), time.monotonic() - 1
    for _ in range(8):
        slots.refused(started)
    assert slots.limit == 4
    answer(slots, 0.1, 30)
    assert slots.limit == 8


def test_a_slowdown_costs_slots_until_it_is_the_norm():
    slots = Slots(8)
    answer(slots, 0.1, 5)
    answer(slots, 5, 6)
    assert slots.limit < 8
    answer(slots, 5, 60)
    assert slots.limit == 8


def test_a_call_that_is_always_slow_is_no_slowdown():
    slots = Slots(8)
    answer(slots, 0.1, 5)
    answer(slots, 5, 6, sort="POST /servers")
    assert slots.limit == 8


def test_the_limit_stays_between_one_and_the_most():
    chance = random.Random(1)
    for most in (1, 2, 8):
        slots = Slots(most)
        for _ in range(2000):
            if chance.random() < 0.1:
                slots.refused(time.monotonic())
            else:
                answer(slots, chance.choice([0.01, 30]), chance.randint(1, 4))
            assert 1 <= slots.limit <= most


def test_reads_and_writes_take_turns():
    slots, order, threads = Slots(1), [], []

    def call(kind):
        with slots.hold(write=kind == "w"):
            order.append(kind)

    with slots.hold(write=True):
        for count, kind in enumerate("wwrrrr", 1):
            threads.append(threading.Thread(target=call, args=[kind]))
            threads[-1].start()
            until(lambda count=count: len(slots._reads) + len(slots._writes) == count)
    for thread in threads:
        thread.join()
    assert "".join(order) == "rwrwrr"
