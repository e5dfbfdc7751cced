"""Emission densities of one utterance, computed on demand for one state and 16 frames at a time.

A search asks only for the states inside its beam, and a second search reuses what the first computed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pyfa.gmm.model import LOG_ZERO
from pyfa.jit import inlined, kernel, simd, subroutine, unsigned
from pyfa.jit.simd import LANES, TILE, load, store

UNUSED = LOG_ZERO / 2


class Emissions(NamedTuple):
    """What the kernels need. K = 1 + 2D; a prime marks a size padded to whole vectors."""

    gaussians: np.ndarray  # (S, M, K), from `DiagGmm.tiled`
    rows: np.ndarray  # (T', K'): [1, o, o²]
    blocks: np.ndarray  # (T' / 16, K', 16): the same, with frames in the lanes
    slots: np.ndarray  # (T' / 16, S): where a block's results for a state are, or -1
    used: np.ndarray  # (1,): slots taken
    log_densities: np.ndarray  # (slots, 16): log Σ_m w_m N(o_t; m)
    shares: np.ndarray  # (slots, 16, M'): each Gaussian's part of that sum; no slots if unwanted
    scratch: np.ndarray  # (M', 16)


class Workspace:
    """Buffers that last from one utterance to the next, because fresh pages cost more than the search."""

    def __init__(self) -> None:
        self._buffers: dict[str, np.ndarray] = {}

    def take(self, name: str, shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
        """An array with arbitrary contents, valid until `name` is taken again."""
        size = math.prod(shape)
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = simd.aligned_empty((2 * size,), dtype)
        return self._buffers[name][:size].reshape(shape)


def make_emissions(
    gaussians: np.ndarray, shape: tuple[int, ...], workspace: Workspace, *, shares: bool
) -> Emissions:
    """Room for utterances of up to (T, D), valid until the workspace is used again."""
    states, count, terms = gaussians.shape
    if len(shape) != 2 or 1 + 2 * shape[1] != terms:
        raise ValueError(f"the model has {terms // 2} dimensions, but the frames have shape {shape}")
    blocks, width = simd.padded(shape[0]) // LANES, simd.padded(count)
    return Emissions(
        gaussians,
        workspace.take("rows", (blocks * LANES, simd.padded(terms))),
        workspace.take("blocks", (blocks, simd.padded(terms), LANES)),
        workspace.take("slots", (blocks, states), np.int32),
        workspace.take("used", (1,), np.int32),
        workspace.take("log_densities", (blocks * states, LANES)),
        workspace.take("shares", (blocks * states if shares else 0, LANES, width)),
        workspace.take("scratch", (width, LANES)),
    )


def prepare(gaussians: np.ndarray, frames: np.ndarray, workspace: Workspace, *, shares: bool) -> Emissions:
    """Start on one utterance's finite frames (T, D)."""
    emissions = make_emissions(gaussians, frames.shape, workspace, shares=shares)
    start_utterance(emissions, np.require(frames, np.float32, ["C", "W"]))
    return emissions


@kernel
def start_utterance(emissions: Emissions, frames: np.ndarray) -> None:
    """Expand the frames (T, D), and forget all results."""
    rows, (length, dimension) = emissions.rows, frames.shape
    blocks = (length + LANES - 1) // LANES
    for t in range(blocks * LANES):
        for k in range(0, rows.shape[1], LANES):
            store(rows, (t, k), 0.0)
        if t < length:
            frame, values, squares = frames[t], rows[t, 1:], rows[t, 1 + dimension :]
            rows[t, 0] = 1.0
            for d in range(dimension):
                values[d] = frame[d]
                squares[d] = frame[d] * frame[d]
    for block in range(blocks):
        for k in range(0, rows.shape[1], LANES):
            simd.transpose(rows, (block * LANES, k), emissions.blocks, (block, k, 0))
        for state in range(emissions.slots.shape[1]):
            emissions.slots[block, state] = -1
    for m in range(len(emissions.scratch)):
        store(emissions.scratch, (m, 0), 0.0)
    emissions.used[0] = 0


@subroutine
def _score_block(emissions: Emissions, block: int, state: int) -> None:
    """Fill a new slot. Each log density is the dot product of a packed Gaussian with [1, o, o²]."""
    gaussians, scratch = emissions.gaussians[state], emissions.scratch
    slot = emissions.used[0]
    emissions.used[0] += 1
    emissions.slots[block, state] = slot

    count = len(gaussians)
    while count > 1 and gaussians[count - 1, 0] <= UNUSED:  # states may differ in their numbers of Gaussians
        count -= 1
    for first in range(0, count, TILE):
        sums = simd.products(gaussians, first, emissions.blocks, block)
        for m in range(TILE):
            store(scratch, (first + m, 0), sums[m])

    peak, total = load(scratch, (0, 0)), simd.zeros()
    for m in range(1, count):
        peak = simd.maximum(peak, load(scratch, (m, 0)))
    for m in range(count):
        density = simd.exp(load(scratch, (m, 0)) - peak)
        store(scratch, (m, 0), density)
        total = total + density
    store(emissions.log_densities, (slot, 0), peak + simd.log(total))

    if len(emissions.shares):
        inverse = 1.0 / total
        for m in range(count):
            store(scratch, (m, 0), load(scratch, (m, 0)) * inverse)
        for m in range(count, min(len(scratch), len(gaussians))):
            store(scratch, (m, 0), 0.0)
        for m in range(0, len(scratch), LANES):
            simd.transpose(scratch, (m, 0), emissions.shares, (slot, 0, m))


@inlined
def find_slot(emissions: Emissions, t: int, state: int) -> Any:
    """The slot that holds frame t of a state, in lane t % 16."""
    place = unsigned(t // LANES), unsigned(state)
    if emissions.slots[place] < 0:
        _score_block(emissions, np.int64(t // LANES), np.int64(state))
    return unsigned(emissions.slots[place])


@inlined
def add_frame(
    moments: np.ndarray, state: int, shares: np.ndarray, weight: float, least: float, rows: np.ndarray, t: int
) -> None:
    """Add γ [1, o_t, o_t²] to a state's moments (S, M, K'), where γ = weight × shares (M',) > least."""
    for first in range(0, moments.shape[1], LANES):
        gaussians = simd.lanes_above(weight * load(shares, (first,)), least)
        gaussians &= (1 << min(LANES, moments.shape[1] - first)) - 1
        while gaussians:
            m = first + simd.lowest_bit(gaussians)
            gaussians &= gaussians - 1
            gamma = weight * simd.spread(shares, (m,))
            for k in range(0, rows.shape[1], LANES):
                store(moments, (state, m, k), load(moments, (state, m, k)) + gamma * load(rows, (t, k)))


@inlined
def add_state_frame(
    emissions: Emissions, t: int, state: int, posterior: float, least: float, moments: np.ndarray
) -> None:
    """Share a state's posterior among its Gaussians, and add the frame to those that get over `least`."""
    shares = emissions.shares[find_slot(emissions, t, state), t % LANES]
    add_frame(moments, state, shares, posterior, least, emissions.rows, t)


@kernel
def add_aligned(
    emissions: Emissions, frames: np.ndarray, states: np.ndarray, least: float, moments: np.ndarray
) -> float:
    """Add each frame (T, D) to the moments of its given state (T,). Return the frames' log-likelihood."""
    total = 0.0
    for first in range(0, len(frames), len(emissions.rows)):
        part = frames[first : first + len(emissions.rows)]
        start_utterance(emissions, part)
        for t in range(len(part)):
            add_state_frame(emissions, t, states[first + t], 1.0, least, moments)
            total += emissions.log_densities[find_slot(emissions, t, states[first + t]), t % LANES]
    return total
