// The form of a token's copies, as `routing.rs`, `token.rs` and `Sizes` have it.
//
// `choices` and `slots` have a row for each of a token's choices, and a column for each token.
// A buffer of copies has CAPACITY slots for each rank.

typedef unsigned int word;

// The slot of a choice that shares the copy of an earlier one.
constexpr word NO_SLOT = ~0u;
constexpr float FP8_MAX = 448;

inline word rank_of(word choice) { return (choice >> 16) / (word)EXPERTS_PER_RANK; }

inline float low_half(word pair) { return __uint_as_float(pair << 16); }
inline float high_half(word pair) { return __uint_as_float(pair & 0xffff0000); }

inline word to_bf16_pair(float low, float high) {
  word pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// What a token's home multiplies the copy of this choice by.
inline float home_weight(word choice) { return IS_PREFILL ? 1 : low_half(choice); }
