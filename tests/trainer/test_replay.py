from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from luxkit.trainer.frames import Frame
from tests.trainer.helpers import LECTURE, TINY, buffer_of_play, on_both_networks

ONE = torch.ones(1)


def filled(settings, count):
    """Each position's value now says which turn of which game it is from, as does the reward."""
    _, buffer, chunks = buffer_of_play(settings, count)
    for number, chunk in enumerate(chunks):
        names = (100.0 * torch.arange(4) + 6 * number + torch.arange(7)[:, None])[..., None]
        chunk.frame.values[:], chunk.reward[:] = names.reshape(-1, 1), names[:-1]
    return buffer, chunks


def labels(frame):
    return frame.values[:, 0]


def test_the_lectures_buffer_gives_random_transitions_from_all_of_its_chunks():
    buffer, _ = filled(replace(LECTURE, replay_chunks=3), 4)
    rng, drawn = np.random.default_rng(0), Counter()
    for _ in range(60):
        sample = buffer.sample(ONE, rng)
        before, after = labels(sample.frame), labels(sample.next_frame)
        assert before.equal(sample.reward.flatten()) and after.equal(before + 1)
        assert len(set((before % 100 // 6).tolist())) == 3 and not sample.is_fresh
        drawn.update(before.tolist())
    assert set(drawn) == {100 * game + turn for game in range(4) for turn in range(6, 24)}
    assert max(drawn.values()) < 40  # Each is expected 20 times, give or take 3.7.


@on_both_networks
def test_positions_keep_their_outputs_however_they_are_taken_and_joined(base):
    learner, _, (chunk,) = buffer_of_play(replace(base, sizes=(16, 12, 12)), 1)
    frame, order = chunk.frame, np.random.default_rng(0).permutation(28)
    joined = Frame.join([frame.take(order[:9]), *frame.take(order[9:]).split(8)])
    output = learner.online.predict(joined)
    np.testing.assert_allclose(joined.values, frame.values[order])
    np.testing.assert_allclose(output.values.detach(), joined.values, atol=1e-4)
    np.testing.assert_allclose(output.scores.detach(), joined.scores, atol=1e-5)
    for new, old in enumerate(order):
        ours, theirs = joined.actor_positions == new, frame.actor_positions == old
        assert joined.actors.action[ours].tolist() == frame.actors.action[theirs].tolist()
        assert joined.signs[ours].tolist() == frame.signs[theirs].tolist()


def test_an_n_step_transition_ends_n_turns_later_or_with_its_chunk():
    buffer, _ = filled(replace(LECTURE, n_step=3, replay_chunks=0), 1)
    sample = buffer.sample(ONE / 2, np.random.default_rng(0))
    columns = labels(sample.frame), labels(sample.next_frame), sample.reward, sample.discount
    rows = zip(*(column.flatten().tolist() for column in columns), strict=True)
    found = {start: tuple(rest) for start, *rest in rows}
    assert found[1] == (4, 1 + 2 / 2 + 3 / 4, 1 / 8) and found[4] == (6, 4 + 5 / 2, 1 / 4)
    assert found[101][1:] == (101 + 102 / 2, 0)  # That game ends on its third turn.


@pytest.mark.parametrize(("capacity", "kept"), [(0, {3}), (3, {1, 2, 3})])
def test_lambda_returns_get_a_whole_chunk_and_streaming_the_newest(capacity, kept):
    buffer, _ = filled(replace(TINY, n_step=0, replay_chunks=capacity), 4)
    rng = np.random.default_rng(0)
    samples = [buffer.sample(ONE, rng) for _ in range(30)]
    assert {int(sample.reward[0, 0]) // 6 for sample in samples} == kept
    assert {sample.is_fresh for sample in samples} == {capacity == 0}
    assert samples[0].after(labels(samples[0].next_frame)).equal(samples[0].reward + 1)


def test_the_buffer_drops_old_chunks_past_its_size_but_never_the_last():
    _, chunks = filled(LECTURE, 4)
    two = chunks[-1].nbytes + chunks[-2].nbytes
    assert [len(buffer_of_play(LECTURE, 4, most)[1]) for most in (1, 10 * two)] == [1, 4]
    assert len(buffer_of_play(LECTURE, 2, chunks[0].nbytes + chunks[1].nbytes)[1]) == 2


def test_the_buffer_never_writes_over_a_chunk_that_it_keeps():
    few, many = (buffer_of_play(replace(TINY, replay_chunks=most), 8)[2] for most in (3, 8))
    assert any(old.frame.rows.data_ptr() == few[-1].frame.rows.data_ptr() for old in few[:-3])
    assert len({chunk.frame.rows.data_ptr() for chunk in many}) == len(many)
    assert all(few[at].frame.rows.equal(many[at].frame.rows) for at in (5, 6, 7))


@pytest.mark.parametrize("correction", [0.0, 1.0])
def test_a_transition_is_drawn_by_its_last_error_and_weighted_back(correction):
    buffer, _ = filled(replace(LECTURE, priority=0.5, priority_correction=correction), 2)
    buffer.update_priorities(np.arange(48), torch.where(torch.arange(48) < 24, 0.99, -8.99))
    rng = np.random.default_rng(0)
    samples = [buffer.sample(ONE, rng) for _ in range(100)]
    newer = np.concatenate([sample.reward.flatten() % 100 >= 6 for sample in samples])
    weights = np.concatenate([sample.weights for sample in samples])
    assert newer.mean() == pytest.approx(0.75, abs=0.03)
    assert (weights * newer).mean() == pytest.approx(0.75 - correction / 4, abs=0.04)


def test_new_transitions_get_the_highest_priority_and_old_ones_keep_theirs():
    buffer, chunks = filled(replace(LECTURE, priority=1.0, replay_chunks=2), 2)
    buffer.update_priorities(np.arange(48), torch.arange(48.0))
    *frames, last = chunks[1].frame.split(4)
    buffer.add([(frame, torch.zeros(4, 1), np.zeros(4, bool)) for frame in frames], last)
    assert buffer._errors.round().tolist() == [*range(24, 48), *[47] * 24]
