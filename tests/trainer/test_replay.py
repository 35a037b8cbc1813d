from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from luxkit.trainer.replay import ReplayBuffer
from tests.trainer.helpers import LECTURE, TINY, chunks_of_play


def filled(settings, count):
    """Each piece's weight now says which turn of which game it is from, as does the reward."""
    buffer, (_, chunks) = ReplayBuffer(settings, 1), chunks_of_play(settings, count)
    for number, chunk in enumerate(chunks):
        for turn, frame in enumerate(chunk.frames):
            frame.piece_weight = 100.0 * (frame.piece_seat // 2) + 6 * number + turn
        chunk.rewards = [100.0 * np.arange(4) + 6 * number + turn for turn in range(6)]
        buffer.add(chunk)
    return buffer, chunks


def labels(frame, count):
    return torch.zeros(count).index_copy(0, frame.piece_seat // 2, frame.piece_weight)


def test_the_lectures_buffer_gives_random_transitions_from_all_of_its_chunks():
    buffer, _ = filled(replace(LECTURE, replay_chunks=3), 4)
    rng, drawn = np.random.default_rng(0), Counter()
    for _ in range(60):
        sample = buffer.sample(rng)
        before, after = labels(sample.frame, 24), labels(sample.next_frame, 24)
        assert before.equal(sample.reward[0]) and after.equal(before + 1)
        assert len(set((before % 100 // 6).tolist())) == 3 and not sample.is_fresh
        drawn.update(before.tolist())
    assert set(drawn) == {100 * game + turn for game in range(4) for turn in range(6, 24)}
    assert max(drawn.values()) < 40  # Each is expected 20 times, give or take 3.7.


def test_a_transition_keeps_its_own_decisions():
    buffer, chunks = filled(LECTURE, 2)
    sample = buffer.sample(np.random.default_rng(0))
    frames, got = chunks[0].frames[:-1] + chunks[1].frames, sample.frame
    for position, label in enumerate(sample.reward[0].int().tolist()):
        frame = frames[label % 100]
        theirs, ours = frame.seat // 2 == label // 100, got.seat // 2 == position
        assert frame.action[theirs].equal(got.action[ours])
        assert frame.sign[theirs].equal(got.sign[ours])
        assert frame.rows[theirs.repeat_interleave(frame.legal.sum(1))].equal(
            got.rows[ours.repeat_interleave(got.legal.sum(1))]
        )
    assert len(got.action) > 24


def test_an_n_step_transition_ends_n_turns_later_or_with_its_chunk():
    buffer, _ = filled(replace(LECTURE, n_step=3, gamma=0.5, replay_chunks=0), 1)
    sample = buffer.sample(np.random.default_rng(0))
    before, after = labels(sample.frame, 24), labels(sample.next_frame, 24)
    rows = zip(before.tolist(), after.tolist(), *sample.reward, *sample.discount, strict=True)
    found = {start: (end, reward.item(), discount.item()) for start, end, reward, discount in rows}
    assert found[1] == (4, 1 + 2 / 2 + 3 / 4, 1 / 8) and found[4] == (6, 4 + 5 / 2, 1 / 4)
    assert found[101][1:] == (101 + 102 / 2, 0)  # That game ends on its third turn.


@pytest.mark.parametrize(("capacity", "kept"), [(0, {3}), (3, {1, 2, 3})])
def test_lambda_returns_get_a_whole_chunk_and_streaming_the_newest(capacity, kept):
    buffer, _ = filled(replace(TINY, n_step=0, replay_chunks=capacity), 4)
    rng = np.random.default_rng(0)
    samples = [buffer.sample(rng) for _ in range(30)]
    assert {int(sample.reward[0, 0]) // 6 for sample in samples} == kept
    assert {sample.is_fresh for sample in samples} == {capacity == 0}
    assert samples[0].after(labels(samples[0].next_frame, 28)).equal(samples[0].reward + 1)


def test_the_buffer_never_writes_over_a_chunk_that_it_keeps():
    settings = replace(TINY, n_step=0, replay_chunks=4, replay_megabytes=1)
    _, chunks = chunks_of_play(settings, 30)
    originals = [torch.cat([frame.piece_rows for frame in chunk.frames]) for chunk in chunks]
    buffer, rng, lengths = ReplayBuffer(settings, 4), np.random.default_rng(0), set()
    for count, chunk in enumerate(chunks, start=1):
        buffer.add(chunk)
        lengths.add(len(buffer))
        for _ in range(10):
            rows = buffer.sample(rng).frame.piece_rows
            assert any(rows.equal(original) for original in originals[count - len(buffer) : count])
    assert 1 < max(lengths) <= 4


@pytest.mark.parametrize("correction", [0.0, 1.0])
def test_a_transition_is_drawn_by_its_last_error_and_weighted_back(correction):
    buffer, _ = filled(replace(LECTURE, priority=0.5, priority_correction=correction), 2)
    errors = torch.where(torch.arange(48) < 24, 0.99, 8.99)
    buffer.update_priorities(errors, SimpleNamespace(targets=0, drawn=torch.arange(48)))
    rng = np.random.default_rng(0)
    samples = [buffer.sample(rng) for _ in range(100)]
    newer = torch.cat([sample.reward[0] % 100 >= 6 for sample in samples])
    weights = torch.cat([sample.weights for sample in samples])
    assert newer.float().mean().item() == pytest.approx(0.75, abs=0.03)
    assert (weights * newer).mean().item() == pytest.approx(0.75 - correction / 4, abs=0.04)


def test_new_transitions_get_the_highest_priority_and_old_ones_keep_theirs():
    buffer, chunks = filled(replace(LECTURE, priority=1.0, replay_chunks=2), 2)
    buffer.update_priorities(torch.arange(48.0), SimpleNamespace(targets=0, drawn=torch.arange(48)))
    buffer.add(chunks[0])
    assert buffer._errors.round().tolist() == [*range(24, 48), *[47] * 24]
