// An X slab is [PLANES][NY][NZ]. Packed, it is a block [PLANES][that rank's rows][NZ] for each of
// RANKS, of which the first take one row more where they don't divide NY.

// Which row of the packed buffer holds row y of plane x.
inline index packed_row(unsigned x, unsigned y) {
  constexpr unsigned rows = NY / RANKS, longer = NY % RANKS * (rows + 1);
  const bool is_longer = longer > 0 && y < longer;
  const unsigned within = is_longer ? y % (rows + 1) : (y - longer) % rows;
  return (y - within) * PLANES + (index)x * (rows + is_longer) + within;
}

// Each thread has several loads in flight, which a copy needs in order to reach the memory's speed.
template <bool IS_BACK> inline void move_rows(complex* slab, complex* packed, index first, index planes) {
  constexpr int AT_ONCE = 4;
  const index start = first * NY * NZ, count = planes * NY * NZ, share = (count + AT_ONCE - 1) / AT_ONCE;
  FOR_EACH(i, share) {
    complex values[AT_ONCE];
    complex* targets[AT_ONCE];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++) {
      // Past the end, the last element is moved again.
      const index at = start + min(i + k * share, count - 1), row = at / NZ;
      complex *in_slab = slab + at, *in_packed = packed + packed_row(row / NY, row % NY) * NZ + at % NZ;
      values[k] = *(IS_BACK ? in_packed : in_slab);
      targets[k] = IS_BACK ? in_slab : in_packed;
    }
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++) *targets[k] = values[k];
  }
}

KERNEL pack(complex* slab, complex* packed, index first, index planes) { move_rows<false>(slab, packed, first, planes); }
KERNEL pack_back(complex* slab, complex* packed, index first, index planes) { move_rows<true>(slab, packed, first, planes); }

