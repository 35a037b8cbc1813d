import threading
import time

import pytest

from luxkit.bot.clock import Clock, OutOfTime


def test_a_late_job_that_was_suspended_finishes_in_the_next_turn_which_is_then_answered():
    clock, resumed = Clock(turn_seconds=60), threading.Event()
    with pytest.raises(OutOfTime):
        clock.within_turn(time.monotonic() - 39.95, resumed.wait)
    threading.Timer(0.05, resumed.set).start()
    assert clock.within_turn(time.monotonic(), lambda: "answer") == "answer"
