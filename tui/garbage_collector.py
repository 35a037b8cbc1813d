"""The garbage collector's settings for a luxkit process."""

import gc


def tune_garbage_collector() -> None:
    """Collect young objects in small steps, and old ones seldom.

    At its default pace the collector walks numba's objects again and again, which slows every start
    and makes playback stutter.
    """
    gc.set_threshold(5000, 1, 500)
