import inspect
import threading
import time

import networkx
import pytest
from ansible_collections.hearth.openstack.plugins.module_utils._engine.run import scheduler
from ansible_collections.hearth.openstack.plugins.module_utils._engine.tasks import Nap, TaskLock

# Only a broken scheduler makes a test wait so long.
LIMIT = 10
pytestmark = pytest.mark.timeout(3 * LIMIT)


def run(chains, tasks=None, cancelled=None, **options):
    """`"abc d"` is a before b before c, and d apart. Returns the nodes that ended well, and those that failed."""
    graph, done, tasks = networkx.DiGraph(), [], tasks or {}
    for chain in chains.split():
        networkx.add_path(graph, chain)

    def task_of(node):
        task = tasks.get(node, lambda: None)

        def work():
            rest = task()
            yield from rest if inspect.isgenerator(rest) else ()
            done.append(node)

        return task and work

    failures = scheduler.run_in_order(graph, task_of, cancelled or threading.Event(), **options)
    assert all(isinstance(error, Boom) for _, error in failures), failures
    return "".join(done), "".join(node for node, _ in failures)


class Boom(Exception):
    pass


def boom():
    raise Boom


def waiting_for(event, then=lambda: None):
    def task():
        assert event.wait(LIMIT)
        then()

    return task


@pytest.fixture
def no_threads(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)


def test_an_empty_graph_ends_at_once():
    assert run("") == ("", "")


def test_a_node_runs_once_and_after_all_that_come_before_it():
    assert run("abcd ad ac") == ("abcd", "")


def test_a_node_with_no_task_keeps_the_order():
    assert run("abc", {"b": None}) == ("ac", "")


def test_independent_nodes_run_side_by_side():
    barrier = threading.Barrier(3, timeout=LIMIT)
    done, _ = run("az bz cz", dict.fromkeys("abc", barrier.wait))
    assert (sorted(done[:3]), done[3:]) == (["a", "b", "c"], "z")


def test_a_slow_node_holds_up_only_what_comes_after_it():
    reached = threading.Event()
    done, _ = run("sz abc", {"s": waiting_for(reached), "c": reached.set})
    assert done.replace("c", "") == "absz"


def test_without_failing_a_failure_stops_only_what_comes_after_it():
    assert run("abc xyc", {"a": boom, "b": None}) == ("xy", "a")


def test_every_failure_is_returned():
    done, failed = run("ax by", {"a": boom, "b": boom})
    assert (done, sorted(failed)) == ("", ["a", "b"])


def test_goes_on_runs_a_node_after_a_failure_but_not_those_after_it():
    assert run("abcd", {"a": boom}, goes_on=lambda node: node == "c") == ("c", "a")


def test_with_failing_what_runs_is_awaited_and_nothing_new_starts():
    failing, started = threading.Event(), threading.Event()
    tasks = {"a": waiting_for(started, boom), "x": lambda: (started.set(), waiting_for(failing)())}
    assert run("ab xy", tasks, failing=failing) == ("x", "a")


def test_the_cause_is_listed_before_the_failures_that_it_causes():
    failing = threading.Event()
    assert run("x a", {"x": waiting_for(failing, boom), "a": boom}, failing=failing) == ("", "ax")


def test_a_cancelled_run_awaits_what_runs_and_starts_nothing_new():
    cancelled = threading.Event()
    done, failed = run("xy ab", {"x": waiting_for(cancelled), "a": cancelled.set}, cancelled)
    assert (sorted(done), failed) == (["a", "x"], "")
    assert run("a", cancelled=cancelled) == ("", "")


def test_where_no_thread_can_start_the_caller_does_the_work(no_threads):
    assert run("abc xy", {"x": boom}) == ("abc", "x")


def test_a_node_whose_thread_is_refused_waits_for_one_that_runs(monkeypatch):
    refused, threads, start = threading.Event(), [], scheduler.try_to_start
    answers = iter([start, lambda work, name: refused.set(), start])
    monkeypatch.setattr(scheduler, "try_to_start", lambda work, name: next(answers)(work, name))
    tasks = {"a": waiting_for(refused), "b": lambda: threads.append(threading.current_thread())}
    assert run("a b", tasks) == ("ab", "")
    assert threads != [threading.current_thread()]


def test_a_node_waits_while_the_most_threads_run(monkeypatch):
    graph, log = networkx.empty_graph("abc", networkx.DiGraph), []
    # A node's successors are asked for once its end has been heard.
    graph.successors = lambda node: log.append("end") or ()
    monkeypatch.setattr(scheduler, "MOST_AT_WORK", 2)
    scheduler.run_in_order(graph, lambda node: log.append(node) or (lambda: None), threading.Event())
    assert log == ["a", "b", "end", "c", "end", "end"]


def napping_until(event, cancelled=None, seconds=0.001):
    def task():
        while not event.is_set():
            yield Nap(time.monotonic() + seconds, cancelled or threading.Event())

    return task


def test_tasks_that_nap_leave_their_threads_to_the_one_they_wait_for(monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_AT_WORK", 1)
    sent = threading.Event()
    done, _ = run("a b c xyz", dict.fromkeys("abc", napping_until(sent, seconds=0)) | {"z": sent.set})
    assert (done[:3], sorted(done[3:])) == ("xyz", ["a", "b", "c"])


def test_a_cancellation_ends_a_nap():
    cancelled = threading.Event()
    done, _ = run("a b", {"a": napping_until(cancelled, cancelled, 100 * LIMIT), "b": cancelled.set}, cancelled)
    assert sorted(done) == ["a", "b"]


def test_a_task_keeps_its_lock_through_a_nap():
    lock, log, taken, asked = TaskLock(), [], threading.Event(), threading.Event()

    def holder():
        with lock:
            taken.set()
            yield from napping_until(asked)()
            yield Nap(time.monotonic() + 0.01, threading.Event())
            with lock:
                log.append("holder")

    def other():
        assert taken.wait(LIMIT)
        asked.set()
        with lock:
            log.append("other")

    run("a b", {"a": holder, "b": other})
    assert log == ["holder", "other"]
