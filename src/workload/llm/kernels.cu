// Filling and checking buffers of float32, or of bfloat16, which is a float's upper half.

inline float load(const void* buffer, index i) {
  return IS_BFLOAT16 ? __uint_as_float(unsigned(((const unsigned short*)buffer)[i]) << 16) : ((const float*)buffer)[i];
}

inline void store(void* buffer, index i, float value) {
  if (IS_BFLOAT16) ((unsigned short*)buffer)[i] = __float_as_uint(value) >> 16;
  else ((float*)buffer)[i] = value;
}

// From -1 to 1. A product of constants draws less power, and so runs faster than a real one.
KERNEL fill_with_noise(void* buffer, index count) {
  FOR_EACH(i, count) {
    index bits = (i + (index)buffer) * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9ull;
    store(buffer, i, (bits >> 40) * 0x1p-23f - 1);
  }
}

KERNEL fill(void* buffer, const float* rows, index blocks, index block) {
  FOR_EACH(i, blocks * block) store(buffer, i, rows[i / block * PERIOD + i % block % PERIOD]);
}

KERNEL check(void* buffer, const float* rows, index blocks, index block, double* wrong) {
  unsigned mismatches = 0;
  FOR_EACH(i, blocks * block) {
    mismatches += load(buffer, i) != rows[i / block * PERIOD + i % block % PERIOD];
    store(buffer, i, 0);
  }
  add_to(wrong, mismatches);
}
