import time

import pytest

from luxkit.trainer.run.threads import Threads


def test_a_barrier_runs_its_job_once_on_everyones_values():
    threads, jobs, results = Threads(3), [], []

    def job(values):
        jobs.append(list(values))
        return sum(values)

    threads.run(
        lambda index: results.extend(threads.barrier(index, job, index + n) for n in (0, 10))
    )
    assert jobs == [[0, 1, 2], [10, 11, 12]] and sorted(results) == [3, 3, 3, 33, 33, 33]


def test_a_slow_thread_plays_its_half_and_the_other_the_rest():
    threads, played = Threads(2), [0, 0]

    def play(index):
        for _ in threads.share(index, 10):
            played[index] += 1
            while index == 0 and played[1] < 15:
                time.sleep(0.001)

    threads.run(play)
    assert played == [5, 15]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_one_thread_ends_the_others(failing):
    threads = Threads(2)
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda index: threads.barrier(index, sum, 1 / (index - failing)))
