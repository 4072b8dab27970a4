// The copy between a slab and its blocks, which cuFFT's transforms need.

// Each thread has several loads in flight, which a copy needs in order to reach the memory's speed.
template <bool IS_BACK> inline void move_rows(complex* slab, Blocks blocks, index first, index planes) {
  constexpr int AT_ONCE = 4;
  const index start = first * NY * NZ, count = planes * NY * NZ, share = (count + AT_ONCE - 1) / AT_ONCE;
  FOR_EACH(i, share) {
    complex values[AT_ONCE];
    complex* targets[AT_ONCE];
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++) {
      // Past the end, the last element is moved again.
      const index at = start + min(i + k * share, count - 1), row = at / NZ;
      complex *in_slab = slab + at, *in_block = row_in(blocks, row / NY, row % NY) + at % NZ;
      values[k] = *(IS_BACK ? in_block : in_slab);
      targets[k] = IS_BACK ? in_slab : in_block;
    }
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++) *targets[k] = values[k];
  }
}

KERNEL pack(complex* slab, Blocks blocks, index first, index planes) { move_rows<false>(slab, blocks, first, planes); }
KERNEL pack_back(complex* slab, Blocks blocks, index first, index planes) { move_rows<true>(slab, blocks, first, planes); }
