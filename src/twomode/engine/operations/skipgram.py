"""Train skip-gram on walks, with a schedule that gives the same vectors for any number of threads.

Each batch of tokens becomes training pairs, grouped into the blocks of a square grid of partitions. The
blocks on one wrapped diagonal of the grid share no rows, so threads train them concurrently (Gemulla et
al., 2011; Zhu et al., 2019).
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from twomode.engine.backends.numba.arrays import allocate_aligned
from twomode.engine.dispatch import register_warm_up, should_use_jit
from twomode.errors import TwomodeError
from twomode.runtime import Ints, format_option, map_ordered, progress_bar
from twomode.sparse import lengths_to_indptr
lazy from twomode.engine.backends.numba.kernels.skipgram import LANE_COUNT, build_pairs, train_blocks

# word2vec's defaults.
_INITIAL_LEARNING_RATE, _FINAL_LEARNING_RATE = 0.025, 0.0001
_SUBSAMPLING_THRESHOLD = 1e-3
_NOISE_EXPONENT = 0.75

_NOISE_ENTRIES_PER_NODE = 8
_MIN_TOKEN_COUNT = 200_000  # with fewer, the vectors stay close to their random initial values
_MIN_BATCH_COUNT = 32
_MAX_PARTITION_COUNT = 16  # and so the maximum number of threads
_MIN_PARTITION_SIZE = 128  # a smaller partition is a biased sample of the noise distribution
_MIN_PAIRS_PER_DIAGONAL = 2**15  # amortizes the synchronization of the threads
_MAX_PAIRS_PER_DIAGONAL = 2**18  # at 64 dimensions; bounds memory and the response time to Ctrl-C


def train_skipgram(
    walks: Ints,
    node_count: int,
    dim: int,
    window: int,
    epochs: int | None,
    seed: int,
    threads: int,
    progress: bool | None,
) -> NDArray[np.float32]:
    """Return each node's input vector. Rows of `walks` hold node indices, padded with -1."""
    # Training has no NumPy implementation: even the smallest job would take far longer than compiling.
    if not should_use_jit("skipgram", reference_seconds=math.inf):
        raise TwomodeError(
            f"{format_option('method', 'node2vec')} needs Numba, which backend='numpy' or NUMBA_DISABLE_JIT "
            f"has disabled. Enable it, or use {format_option('method', 'pmi')}."
        )
    rng = np.random.default_rng([seed, 2])
    visit_counts = _count_visits(walks, node_count)
    epochs = int(epochs or -(-_MIN_TOKEN_COUNT // visit_counts.sum()))
    window, token_count = min(int(window), walks.shape[1] - 1), epochs * walks.size
    pairs_per_token = window + 1  # the expected value
    partition_limit = min(
        _MAX_PARTITION_COUNT,
        node_count // _MIN_PARTITION_SIZE,
        token_count * pairs_per_token // (_MIN_BATCH_COUNT * _MIN_PAIRS_PER_DIAGONAL),
    )
    partition_count = 1 << (max(partition_limit, 1).bit_length() - 1)
    partition_size = -(-node_count // partition_count)
    node_rows = _assign_rows(visit_counts, partition_count, partition_size)
    keep_thresholds = _compute_keep_thresholds(visit_counts)
    noise_rows, noise_offsets = _build_noise_table(visit_counts, node_rows, partition_count, partition_size)

    shape = partition_count * partition_size, -(-dim // LANE_COUNT) * LANE_COUNT
    inputs, outputs = (
        allocate_aligned(math.prod(shape), np.float32, np.zeros).reshape(shape) for _ in range(2)
    )
    inputs[:, :dim] = (2 * rng.random((len(inputs), dim), np.float32) - 1) / dim

    # A batch has one shard of tokens for each partition, so that threads also build pairs concurrently.
    shard_size = min(
        _MAX_PAIRS_PER_DIAGONAL * 64 // (max(dim, 64) * pairs_per_token),
        token_count // (_MIN_BATCH_COUNT * partition_count),
    )
    shard_size = max(shard_size, 1)
    pairs = np.empty((partition_count, 2 * window * shard_size, 2), np.int32)
    block_offsets = np.empty((partition_count, partition_count**2 + 1), np.int64)
    groups = np.array_split(np.arange(partition_count), min(threads, partition_count))

    def run_groups(task: Callable[[Ints], None]) -> None:
        list(map_ordered(task, groups, threads))

    def build_shards(batch_start: int, epoch_seed: int, shards: Ints) -> None:
        for shard in shards.tolist():
            start = min(batch_start + shard * shard_size, walks.size)
            stop = min(start + shard_size, walks.size)
            settings = node_rows, keep_thresholds, window, partition_size, partition_count, epoch_seed
            build_pairs(walks, start, stop, *settings, pairs[shard], block_offsets[shard])

    def train_diagonal(diagonal: int, learning_rate: float, noise_seed: int, partitions: Ints) -> None:
        blocks = partitions * partition_count + (partitions + diagonal) % partition_count
        train_blocks(
            inputs,
            outputs,
            pairs,
            block_offsets,
            blocks,
            noise_rows,
            noise_offsets,
            learning_rate,
            noise_seed,
        )

    trained_count = 0.0
    with progress_bar("Training", token_count, progress) as advance:
        for _ in range(epochs):
            epoch_seed = int(rng.integers(2**63))
            for batch_start in range(0, walks.size, shard_size * partition_count):
                run_groups(partial(build_shards, batch_start, epoch_seed))
                tokens_per_diagonal = min(shard_size, (walks.size - batch_start) / partition_count)
                for diagonal in rng.permutation(partition_count).tolist():
                    decay = (_INITIAL_LEARNING_RATE - _FINAL_LEARNING_RATE) * trained_count / token_count
                    noise_seed = int(rng.integers(2**63))
                    run_groups(partial(train_diagonal, diagonal, _INITIAL_LEARNING_RATE - decay, noise_seed))
                    trained_count += tokens_per_diagonal
                    advance(tokens_per_diagonal)
    return inputs[node_rows, :dim]


def _count_visits(walks: Ints, node_count: int) -> Ints:
    counts = np.zeros(node_count + 1, np.int64)  # index 0 counts the padding
    tokens, chunk_size = walks.ravel(), max(node_count, 2**20)  # `bincount` copies its input to int64
    for start in range(0, len(tokens), chunk_size):
        counts += np.bincount(tokens[start : start + chunk_size] + 1, minlength=len(counts))
    return counts[1:]


def _assign_rows(visit_counts: Ints, partition_count: int, partition_size: int) -> Ints:
    """Return each node's matrix row. Round-robin assignment by visit count balances the partitions."""
    ranks = np.arange(len(visit_counts))
    node_rows = np.empty(len(ranks), np.int32)
    node_rows[np.argsort(-visit_counts, kind="stable")] = (
        ranks % partition_count * partition_size + ranks // partition_count
    )
    return node_rows


def _compute_keep_thresholds(visit_counts: Ints) -> Ints:
    """Return 2**32 times the probability of keeping each node's tokens, by word2vec's subsampling formula."""
    # The second term subsamples only the hubs of a small network, rather than all of its nodes.
    threshold = max(_SUBSAMPLING_THRESHOLD, 1 / len(visit_counts)) * visit_counts.sum()
    ratios = threshold / visit_counts.clip(1)
    return np.asarray((np.sqrt(ratios) + ratios).clip(max=1) * 2**32, np.int64)


def _build_noise_table(
    visit_counts: Ints, node_rows: Ints, partition_count: int, partition_size: int
) -> tuple[Ints, Ints]:
    """Return the rows, each repeated in proportion to its noise probability, and each partition's offset."""
    weights = visit_counts**_NOISE_EXPONENT
    repeats = np.zeros(partition_count * partition_size, np.int64)
    repeats[node_rows] = np.rint(weights * (_NOISE_ENTRIES_PER_NODE / weights.mean())).clip(1)
    rows = np.repeat(np.arange(len(repeats), dtype=np.int32), repeats)
    return rows, lengths_to_indptr(repeats)[::partition_size].copy()


@register_warm_up("skipgram")
def _warm_up() -> None:
    rows, indices = np.empty(0, np.int32), np.zeros(0, np.int64)
    pairs, block_offsets = np.empty((1, 0, 2), np.int32), np.zeros((1, 2), np.int64)
    build_pairs(np.empty((0, 1), np.int32), 0, 0, rows, indices, 1, 1, 1, 0, pairs[0], block_offsets[0])
    matrix = np.empty((0, LANE_COUNT), np.float32)
    train_blocks(matrix, matrix, pairs, block_offsets, indices, rows, indices, 0.0, 0)
