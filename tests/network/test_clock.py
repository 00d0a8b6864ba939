import pytest

from pytest_openclaw.network.clock import AgentClock


class Time:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def time():
    return Time()


@pytest.fixture
def clock(time):
    return AgentClock(time)


def test_it_counts_only_within_turns(clock, time):
    for start, stop in [(30, 35), (100, 102)]:
        time.now = start
        clock.start()
        time.now = stop
        clock.stop()
    time.now = 500
    assert clock.seconds == 7


def test_silence_counts_once_output_shows_that_the_model_was_at_work(clock, time):
    clock.start()
    wait = clock.await_model()
    wait.try_begins()
    time.now = 40
    assert clock.seconds == 0
    wait.output_came()
    assert clock.seconds == 40


def test_a_failed_try_and_the_wait_after_it_are_taken_back(clock, time):
    clock.start()
    time.now = 2
    wait = clock.await_model()
    for began, spoke in [(2, 10), (70, 75)]:
        time.now = began
        wait.try_begins()
        time.now = spoke
        wait.output_came()
        wait.try_failed()
    time.now = 100
    wait.try_begins()
    time.now = 103
    wait.output_came()
    wait.end()
    time.now = 104
    assert clock.seconds == 2 + 3 + 1


def test_overlapping_waits_are_taken_back_once(clock, time):
    clock.start()
    time.now = 1
    waits = [clock.await_model(), clock.await_model()]
    time.now = 11
    clock.excuse(5)
    for wait in waits:
        wait.end()
    time.now = 12
    assert clock.seconds == 2
