// Making the tokens, playing the experts, and checking every copy. A block serves one token or one copy.

#define FOR_EACH_PAIR(at) for (word at = threadIdx.x; at < HIDDEN / 2; at += blockDim.x)

inline word key_of(word key, word part) {
  word bits = key + (part + 1) * 0x9e3779b9;
  bits = (bits ^ bits >> 16) * 0x85ebca6b;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35;
  return bits ^ bits >> 16;
}

inline float from_fp8(word code) { return __uint_as_float((code & 0x80) << 24 | (code & 0x7f) << 20) * 0x1p120f; }

inline float value(word token_key, word at) {
  const word own = key_of(token_key, at), group = key_of(~token_key, at / 128);
  const word magnitude = at % 128 == group % 128 ? 0x7e : 8 + (own >> 8) % 112;
  return from_fp8((own & 0x80) | magnitude) / (8 << (group >> 29));
}

// A choice's part of what `rank` multiplies a copy by.
inline float factor_of(word choice, word rank) {
  return rank_of(choice) != rank ? 0 : (IS_PREFILL ? low_half(choice) : 1) * (1 + (choice >> 16) % 15);
}

// Every thread of the block must call it.
inline void count_if(bool is_wrong, double* wrong) {
  if (__syncthreads_or(is_wrong) && threadIdx.x == 0) atomicAdd(wrong, 1.0);
}

KERNEL make_tokens(word* tokens, index key) {
  const word token_key = key_of(key_of(key, RANK), blockIdx.x);
  FOR_EACH_PAIR(at)
  tokens[blockIdx.x * HIDDEN / 2 + at] = to_bf16_pair(value(token_key, 2 * at), value(token_key, 2 * at + 1));
}

KERNEL run_experts(char* inbox, const word* counts, word* outputs, index key, index writes, double* wrong) {
  const word source = blockIdx.x / CAPACITY;
  if (blockIdx.x % CAPACITY >= counts[source]) return;
  char* message = inbox + blockIdx.x * DISPATCH_BYTES;
  const word* header = (word*)(message + HEADER_OFFSET);
  const word token_key = key_of(key_of(key, source), header[0]);
  float factor = 0;
  for (word at = 0; at < HEADER_CHOICES; at++) factor += factor_of(header[1 + at], RANK);
  bool is_wrong = factor == 0;
  FOR_EACH_PAIR(at) {
    const word pair = IS_FP8 ? ((unsigned short*)message)[at] : ((word*)message)[at];
    const float scale = IS_FP8 ? ((float*)(message + HIDDEN))[at / 64] : 1;
    const float low = IS_FP8 ? from_fp8(pair) * scale : low_half(pair);
    const float high = IS_FP8 ? from_fp8(pair >> 8) * scale : high_half(pair);
    is_wrong |= low != value(token_key, 2 * at) || high != value(token_key, 2 * at + 1);
    word& output = outputs[blockIdx.x * HIDDEN / 2 + at];
    if (writes) output = to_bf16_pair(low * factor, high * factor);
    else is_wrong |= output != to_bf16_pair(low * factor, high * factor);
  }
  count_if(is_wrong, wrong);
  for (word at = threadIdx.x; at < DISPATCH_BYTES / 16; at += blockDim.x) ((uint4*)message)[at] = {};
}

// `kept_rank`'s copies are the experts' own outputs, which the round trip needs again.
KERNEL check_combined(const word* tokens, const word* choices, const word* slots, word* const* sources, word* sums,
                      index kept_rank, double* wrong) {
  __shared__ word* copies[TOP_K];
  __shared__ word chosen[TOP_K];
  __shared__ float factors[TOP_K];
  const word token = blockIdx.x;
  if (threadIdx.x < TOP_K) {
    const word k = threadIdx.x, choice = choices[k * TOKENS + token];
    float factor = 0;
    bool has_copy = true;
    for (word other = 0; other < TOP_K; other++) {
      const word other_choice = choices[other * TOKENS + token];
      if (IS_PREFILL || other == k) factor += factor_of(other_choice, rank_of(choice));
      if (IS_PREFILL && other < k && rank_of(other_choice) == rank_of(choice)) has_copy = false;
    }
    chosen[k] = choice, factors[k] = factor;
    copies[k] = has_copy ? sources[rank_of(choice)] + slots[k * TOKENS + token] * HIDDEN / 2 : nullptr;
  }
  __syncthreads();
  bool is_wrong = false;
  FOR_EACH_PAIR(at) {
    const word own = tokens[token * HIDDEN / 2 + at];
    float low = 0, high = 0;
    for (word k = 0; k < TOP_K; k++) {
      if (!copies[k]) continue;
      const word expected = to_bf16_pair(low_half(own) * factors[k], high_half(own) * factors[k]);
      is_wrong |= copies[k][at] != expected;
      if (rank_of(chosen[k]) != kept_rank) copies[k][at] = 0;
      low += home_weight(chosen[k]) * low_half(expected), high += home_weight(chosen[k]) * high_half(expected);
    }
    is_wrong |= sums[token * HIDDEN / 2 + at] != to_bf16_pair(low, high);
    sums[token * HIDDEN / 2 + at] = 0;
  }
  count_if(is_wrong, wrong);
}

// Erases the first copy of the first token, or flips one bit of it. One thread runs it.
KERNEL spoil(const word* choices, const word* slots, char* const* firsts, index copy_bytes, index erases) {
  char* copy = firsts[rank_of(choices[0])] + slots[0] * copy_bytes;
  copy[0] ^= 1;
  for (index at = 0; erases && at < copy_bytes; at++) copy[at] = 0;
}

// Keeps the GPU busy while the host queues the work that is timed. One thread runs it.
KERNEL pause(index nanoseconds) {
  const index end = now() + nanoseconds;
  while (now() < end) {}
}
