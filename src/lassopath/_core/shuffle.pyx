"""Dealing rows into folds as R does."""
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from lassopath._core.runtime cimport address
from lassopath._core.table cimport Index

import numpy as np

cdef enum:
    WORDS = 624  # the state of the Mersenne Twister (Matsumoto and Nishimura, 1998)
    LAG = 397
    BATCH = 256

cdef struct Twister:
    uint32_t state[WORDS]
    uint32_t halves[WORDS]  # the top 16 bits of each output, which is all that R uses here
    int used

ctypedef fused code:
    uint8_t
    Index


cdef void set_seed(Twister* twister, uint32_t seed) noexcept nogil:
    """R fills the state from a congruential generator, whose first 51 values it discards."""
    cdef int i
    for i in range(-51, WORDS):
        seed = 69069U * seed + 1U
        twister.state[max(i, 0)] = seed
    twister.used = WORDS


cdef inline uint32_t twist(uint32_t word, uint32_t following, uint32_t lagged) noexcept nogil:
    cdef uint32_t joined = (word & 0x80000000U) | (following & 0x7fffffffU)
    return lagged ^ (joined >> 1) ^ ((0U - (joined & 1U)) & 0x9908b0dfU)


cdef void refill(Twister* twister) noexcept nogil:
    cdef uint32_t* state = twister.state
    cdef uint32_t word
    cdef int i
    for i in range(WORDS - LAG):
        state[i] = twist(state[i], state[i + 1], state[i + LAG])
    for i in range(WORDS - LAG, WORDS - 1):
        state[i] = twist(state[i], state[i + 1], state[i + LAG - WORDS])
    state[WORDS - 1] = twist(state[WORDS - 1], state[0], state[LAG - 1])
    for i in range(WORDS):
        word = state[i] ^ (state[i] >> 11)
        word ^= (word << 7) & 0x9d2c5680U
        word ^= (word << 15) & 0xefc60000U
        twister.halves[i] = (word ^ (word >> 18)) >> 16
    twister.used = 0


cdef inline uint64_t random_bits(Twister* twister, int bits) noexcept nogil:
    cdef uint64_t value = 0
    cdef int _half
    for _half in range(bits // 16 + 1):
        if twister.used == WORDS:
            refill(twister)
        value = (value << 16) | twister.halves[twister.used]
        twister.used += 1
    return value & ((<uint64_t>1 << bits) - 1)


cdef void sample(Index* out, code* pool, Index n, Index count, uint32_t seed) noexcept nogil:
    """Positions are drawn a batch ahead of their use, so that cache misses in the pool overlap."""
    cdef Twister twister
    cdef Index picks[BATCH]
    cdef Index i, drawn, label = 0, left = n
    cdef int bits = 62
    set_seed(&twister, seed)
    for i in range(n):
        pool[i] = <code>label
        label = label + 1 if label + 1 < count else 0
    while left > 0:
        drawn = 0
        while drawn < min(<Index>BATCH, left):
            while bits > 0 and left - drawn <= (<Index>1 << (bits - 1)):
                bits -= 1
            picks[drawn] = <Index>random_bits(&twister, bits)
            drawn += picks[drawn] < left - drawn
        for i in range(drawn):
            out[n - left] = pool[picks[i]]
            left -= 1
            pool[picks[i]] = pool[left]


def deal(Index n, Index count, uint32_t seed):
    """R's `set.seed(seed); sample(rep(seq(count), length = n)) - 1`."""
    cdef bint narrow = count <= 256
    codes, work = np.empty(n, np.intp), np.empty(n, np.uint8 if narrow else np.intp)
    cdef Index* out = <Index*>address(codes)
    cdef void* pool = address(work)
    with nogil:
        if narrow:
            sample(out, <uint8_t*>pool, n, count, seed)
        else:
            sample(out, <Index*>pool, n, count, seed)
    return codes
