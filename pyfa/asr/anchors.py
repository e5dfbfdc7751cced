"""Cut a long recording and its transcript at the same places: where the words heard agree with it."""

import numpy as np

# So many words must agree on each side of a cut. Where few words are in use, more agree by chance.
_LEAST_AGREEING, _MOST_AGREEING, _AGREEING_NATS = 2, 10, 9.0
# In frames: a pause, and how soon after the last cut one is made at a pause, or between any two words.
_PAUSE, _SOON, _LATE = 6, 500, 2000
_MANY_WORDS = 50


def cuts_between(transcript: list[int], heard: np.ndarray, length: int) -> list[tuple[int, int]]:
    """Pairs of a frame and a position in the transcript, from (0, 0) to the ends of both.

    `heard` has rows of a word, its first frame, and the frame after its last.
    """
    from rapidfuzz.distance import LCSseq

    shares = np.unique(transcript, return_counts=True)[1] / max(len(transcript), 1)
    entropy = max(-float(shares @ np.log(shares)), _AGREEING_NATS / _MOST_AGREEING)
    places, agreeing = [], max(_LEAST_AGREEING, round(_AGREEING_NATS / entropy))
    for position, index, size in LCSseq.editops(transcript, heard[:, 0].tolist()).as_matching_blocks():
        for step in range(agreeing, size - agreeing + 1):
            end, start = int(heard[index + step - 1, 2]), int(heard[index + step, 1])
            places.append(((end + start) // 2, position + step, start - end))
    places.append((length, len(transcript), 0))

    cuts = [(0, 0)]
    for index, (frame, position, pause) in enumerate(places[:-1]):
        (last_frame, last_position), (next_frame, next_position, _) = cuts[-1], places[index + 1]
        # Doubtful stretches take the slow search, so they are kept as short as can be.
        precedes_doubt = next_frame - frame > _LATE or next_position - position > _MANY_WORDS
        is_due = frame - last_frame >= (_SOON if pause >= _PAUSE else _LATE)
        if precedes_doubt or is_due or position - last_position > 2 * _MANY_WORDS:
            cuts.append((frame, position))
    return [*cuts, (length, len(transcript))]


def cuts_along(words: np.ndarray) -> list[tuple[int, int]]:
    """The same from each frame's word (T,), which is its position or below 0. The ends are not among them."""
    before, cuts, frame = np.maximum.accumulate(np.append(-1, words)), [], 0
    while len(words) - frame > _LATE:
        reach = np.arange(frame + _SOON, frame + _LATE)
        pauses, begins = reach[words[reach] < 0], reach[words[reach] > before[reach]]
        frame = int(pauses[len(pauses) // 2] if len(pauses) else begins[-1] if len(begins) else reach[-1])
        cuts.append((frame, int(before[frame]) + 1))
    return cuts
