"""Admission, on a clock that only the work moves."""

import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest

from gtpsearch.integrations.http.thumbnails import admission
from gtpsearch.integrations.http.thumbnails.admission import Admission, Job
from tests.helpers import wait_for


class Machine:
    def __init__(self, monkeypatch, item_seconds):
        self.now, self.item_seconds, self.batches = 0.0, item_seconds, []
        self.open = threading.Event()
        monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.queue = Admission(self.run, len)

    def run(self, items):
        assert self.open.wait(60)
        self.batches.append(list(items))
        self.now += self.item_seconds * len(items)
        return [self.now] * len(items)

    def submit(self, jobs):
        """All arrive while one other job runs."""
        self.open.clear()
        first = self.queue.submit(Job("first", self.now + 1000))
        wait_for(first.running)
        futures = list(map(self.queue.submit, jobs))
        self.open.set()
        assert not wait([first, *futures], 60).not_done
        wait_for(lambda: not self.queue._working)
        return futures

    def serve(self, clients, seconds):
        """Each asks again as soon as it is answered. Gives the share of the time put to use."""
        started, in_time, asked = self.now, 0, {}
        self.queue._working = True  # So no thread starts, and we take its turns.
        while self.now < started + seconds:
            for future in [future for future in asked if future.done()]:
                deadline = asked.pop(future)
                in_time += not future.exception() and future.result() <= deadline
            while len(asked) < clients:
                asked[self.queue.submit(Job(None, self.now + 1))] = self.now + 1
            if batch := self.queue._take():
                self.queue._answer(batch)
        return in_time * self.item_seconds / (self.now - started)


def test_what_waits_goes_together_and_lower_ranks_first(monkeypatch):
    machine = Machine(monkeypatch, 0.06)
    machine.submit([Job("late part", 5, rank=1), *(Job(name, 6) for name in "abcd")])
    assert machine.batches[1:] == [["a", "b", "c"], ["d", "late part"]]


def test_what_cannot_finish_is_never_started(monkeypatch):
    machine = Machine(monkeypatch, 0.1)
    futures = machine.submit([Job(number, 1.05) for number in range(30)])
    served = [future for future in futures if not future.exception()]
    assert len(served) == sum(map(len, machine.batches[1:])) >= 8
    assert max(future.result() for future in served) <= 1.05
    assert all(isinstance(f.exception(), TimeoutError) for f in futures[len(served) :])


def test_it_recovers_from_a_stall(monkeypatch):
    machine = Machine(monkeypatch, 30)
    machine.submit([])
    machine.item_seconds = 0.01
    for _ in range(20):
        assert machine.queue.submit(Job("alone", machine.now + 1)).result(60)
    assert not any(
        f.exception() for f in machine.submit([Job(n, machine.now + 1) for n in range(9)])
    )


@pytest.mark.parametrize("item_seconds", [0.01, 0.1, 0.4, 0.8])
@pytest.mark.parametrize("clients", [4, 16, 256])
def test_the_rate_holds_under_any_load(monkeypatch, clients, item_seconds):
    machine = Machine(monkeypatch, item_seconds)
    machine.submit([])
    assert machine.serve(clients, 40) > 0.9
