// An X slab is [PLANES][NY][NZ], and a Y slab is [NX][WIDTH]. What one of RANKS has for another is a
// block [the one's planes][the other's rows][NZ]. `routes.rs` says where each block lies.

typedef complex* const* __restrict__ Blocks;

// Whose share a place is in, and where in that. The first ranks take one more where they don't divide TOTAL.
template <unsigned TOTAL> struct Share {
  unsigned rank, within, length;

  Share(unsigned at) {
    constexpr unsigned fewer = TOTAL / RANKS, longer = TOTAL % RANKS * (fewer + 1);
    const bool is_longer = longer > 0 && at < longer;
    rank = RANKS == 1 ? 0 : is_longer ? at / (fewer + 1) : TOTAL % RANKS + (at - longer) / fewer;
    length = fewer + is_longer;
    within = at - rank * fewer - min(rank, unsigned(TOTAL % RANKS));
  }
};

inline complex* block_of(Blocks blocks, unsigned rank) { return (complex*)__ldg((const index*)blocks + rank); }

// Row y of this rank's plane x.
inline complex* row_in(Blocks blocks, unsigned x, unsigned y) {
  const Share<NY> share(y);
  return block_of(blocks, share.rank) + ((index)x * share.length + share.within) * NZ;
}

