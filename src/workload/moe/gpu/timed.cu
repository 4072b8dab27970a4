// The work of dispatch and combine around the exchange.

// Gives each copy its slot, in the order of the tokens, and counts the copies for each rank.
// A block serves one rank and LAYOUT_THREADS tokens.
KERNEL __launch_bounds__(LAYOUT_THREADS) lay_out(const word* __restrict__ choices, word* __restrict__ slots,
                                                 word* __restrict__ counts) {
  __shared__ word of_warps[2][32];
  const word peer = blockIdx.x % RANKS, token = blockIdx.x / RANKS * LAYOUT_THREADS + threadIdx.x;
  const word lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  auto chosen = [&](word token) {
    word bits = 0;
#pragma unroll
    for (word k = 0; k < TOP_K; k++) bits |= word(rank_of(choices[k * TOKENS + token]) == peer) << k;
    return bits;
  };
  auto copies = [](word bits) { return IS_PREFILL ? word(bits != 0) : __popc(bits); };

  // Counting the earlier blocks' tokens again is quicker than waiting for those blocks.
  const word bits = token < TOKENS ? chosen(token) : 0;
  word earlier = 0, through = copies(bits);
#pragma unroll 4
  for (word other = threadIdx.x; other + LAYOUT_THREADS <= token; other += LAYOUT_THREADS)
    earlier += copies(chosen(other));
  earlier = __reduce_add_sync(~0u, earlier);
  for (word step = 1; step < 32; step *= 2) {
    const word below = __shfl_up_sync(~0u, through, step);
    if (lane >= step) through += below;
  }
  if (lane == 31) of_warps[0][warp] = earlier, of_warps[1][warp] = through;
  __syncthreads();
  const word of_lane = lane < LAYOUT_THREADS / 32 ? of_warps[0][lane] + (lane < warp ? of_warps[1][lane] : 0) : 0;
  through += __reduce_add_sync(~0u, of_lane);

  if (token == TOKENS - 1) counts[peer] = through;
  word slot = through - copies(bits);
#pragma unroll
  for (word k = 0; k < TOP_K; k++)
    if (bits >> k & 1) slots[k * TOKENS + token] = slot < through ? slot++ : NO_SLOT;
}

inline word to_fp8_pair(word pair, float multiplier) {
  const float low = low_half(pair) * multiplier, high = high_half(pair) * multiplier;
#if __CUDA_ARCH__ >= 890
  unsigned short codes;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
  return codes;
#else
  auto code = [](float value) {
    const word bits = __float_as_uint(fabsf(value) * 0x1p-120f);
    return (__float_as_uint(value) >> 24 & 0x80) | (bits + 0x7ffff + (bits >> 20 & 1)) >> 20;
  };
  return code(low) | code(high) << 8;
#endif
}

// Eight neighbouring threads hold a group of values, 16 each.
inline uint4 quantise(uint4 first, uint4 second, float& scale) {
  const word pairs[8] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
  float largest = 1e-4f;
#pragma unroll
  for (word pair : pairs) largest = fmaxf(largest, fmaxf(fabsf(low_half(pair)), fabsf(high_half(pair))));
  for (int step = 1; step < 8; step *= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, step));
  scale = largest / FP8_MAX;
  const float multiplier = FP8_MAX / largest;
  auto four = [&](int at) { return to_fp8_pair(pairs[at], multiplier) | to_fp8_pair(pairs[at + 1], multiplier) << 16; };
  return {four(0), four(2), four(4), four(6)};
}

// A token's copies, as one warp holds them: lane k has choice k, and the address of its copy if it has one.
struct Copies {
  word choice;
  char* address;

  // `firsts` has the first slot for each rank.
  Copies(word token, const word* choices, const word* slots, char* const* firsts, index copy_bytes) {
    const word k = threadIdx.x % 32, slot = k < TOP_K ? __ldg(slots + k * TOKENS + token) : NO_SLOT;
    choice = k < TOP_K ? __ldg(choices + k * TOKENS + token) : 0;
    char* first = firsts[rank_of(choice)];
    address = slot == NO_SLOT ? nullptr : first + slot * copy_bytes;
  }

  // Calls `visit` with each copy's address and choice, on all lanes.
  template <class Visit> void for_each(Visit visit) const {
    auto visit_lane = [&](int k) { visit((char*)__shfl_sync(~0u, (index)address, k), __shfl_sync(~0u, choice, k)); };
    if constexpr (IS_PREFILL) {
      for (word left = __ballot_sync(~0u, address != nullptr); left; left &= left - 1) visit_lane(__ffs(left) - 1);
    } else {
#pragma unroll
      for (int k = 0; k < TOP_K; k++) visit_lane(k);
    }
  }
};

// A warp's share of a token that has COUNT vectors of 16 bytes: up to PER_LANE of them for each lane.
template <word COUNT, word PER_LANE> struct Share {
  static constexpr word WARPS = (COUNT + 32 * PER_LANE - 1) / (32 * PER_LANE);
  word token, first;

  Share(index thread) : token(word(thread / 32) / WARPS), first(word(thread / 32) % WARPS * 32 * PER_LANE + thread % 32) {}
  word at(word v) const { return first + 32 * v; }
  bool has(word v) const { return COUNT % (32 * PER_LANE) == 0 || at(v) < COUNT; }
};

// Writes each copy to its slot. `targets` has the first slot for each rank, in that rank's memory or in ours.
KERNEL pack(const uint4* __restrict__ tokens, const word* choices, const word* slots, char* const* targets) {
  using Packed = Share<IS_FP8 ? HIDDEN / 16 : HIDDEN / 8, PACK_VECTORS>;
  FOR_EACH(thread, TOKENS * Packed::WARPS * 32) {
    const Packed share(thread);
    const uint4* own = tokens + share.token * HIDDEN / 8;
    uint4 bytes[PACK_VECTORS] = {}, rest[PACK_VECTORS] = {};
    float scales[PACK_VECTORS];
#pragma unroll
    for (word v = 0; v < PACK_VECTORS; v++) {
      if (share.has(v) && IS_FP8) bytes[v] = own[2 * share.at(v)], rest[v] = own[2 * share.at(v) + 1];
      if (share.has(v) && !IS_FP8) bytes[v] = own[share.at(v)];
    }
    const Copies copies(share.token, choices, slots, targets, DISPATCH_BYTES);
#pragma unroll
    for (word v = 0; v < PACK_VECTORS && IS_FP8; v++) bytes[v] = quantise(bytes[v], rest[v], scales[v]);
    copies.for_each([&](char* message, word choice) {
#pragma unroll
      for (word v = 0; v < PACK_VECTORS; v++) {
        if (share.has(v)) ((uint4*)message)[share.at(v)] = bytes[v];
        if (share.has(v) && IS_FP8 && share.first % 8 == 0) ((float*)(message + HIDDEN))[share.at(v) / 8] = scales[v];
      }
      word* header = (word*)(message + HEADER_OFFSET);
      if (share.first == 0) header[0] = share.token;
      if (share.first < HEADER_CHOICES) header[1 + share.first] = IS_PREFILL ? copies.choice : choice;
    });
  }
}

// Sums the copies of each token. `sources` has the first slot of those from each rank.
KERNEL add_up(const word* choices, const word* slots, char* const* sources, uint4* __restrict__ sums) {
  using Summed = Share<HIDDEN / 8, SUM_VECTORS>;
  FOR_EACH(thread, TOKENS * Summed::WARPS * 32) {
    const Summed share(thread);
    float sum[SUM_VECTORS][8] = {};
    Copies(share.token, choices, slots, sources, 2 * HIDDEN).for_each([&](const char* copy, word choice) {
      const float weight = home_weight(choice);
#pragma unroll
      for (word v = 0; v < SUM_VECTORS; v++) {
        const uint4 loaded = share.has(v) ? __ldg((const uint4*)copy + share.at(v)) : uint4{};
        const word pairs[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
        for (word at = 0; at < 4; at++)
          sum[v][2 * at] += weight * low_half(pairs[at]), sum[v][2 * at + 1] += weight * high_half(pairs[at]);
      }
    });
#pragma unroll
    for (word v = 0; v < SUM_VECTORS; v++) {
      auto pair = [&](word at) { return to_bf16_pair(sum[v][2 * at], sum[v][2 * at + 1]); };
      if (share.has(v)) sums[share.token * HIDDEN / 8 + share.at(v)] = {pair(0), pair(1), pair(2), pair(3)};
    }
  }
}
