// Filling a slab from a field's factors, checking it against them, and scaling it.

// For each of two terms: its factor for each plane, then for each row, then for each point of a line.
inline double2 value(const double2* factors, index i, index planes, index rows, index depth) {
  const index line = i / depth;
  double2 sum = {0, 0};
  for (int term = 0; term < 2; term++, factors += planes + rows + depth) {
    const double2 product = times(times(factors[line / rows], factors[planes + line % rows]), factors[planes + rows + i % depth]);
    sum = {sum.x + product.x, sum.y + product.y};
  }
  return sum;
}

KERNEL fill(complex* slab, const double2* factors, index planes, index rows, index depth) {
  FOR_EACH(i, planes * rows * depth) {
    const double2 v = value(factors, i, planes, rows, depth);
    slab[i] = {real(v.x), real(v.y)};
  }
}

// Adds the squared differences and the squared values to `sums`. Of a line, `numbers` reals count.
KERNEL compare(const complex* slab, const double2* factors, index planes, index rows, index depth, index numbers, double* sums) {
  double difference = 0, norm = 0;
  FOR_EACH(i, planes * rows * depth) {
    const double2 v = value(factors, i, planes, rows, depth);
    const double re = slab[i].x - v.x, im = slab[i].y - v.y;
    if (2 * (i % depth) < numbers) difference += re * re, norm += v.x * v.x;
    if (2 * (i % depth) + 1 < numbers) difference += im * im, norm += v.y * v.y;
  }
  add_to(sums, difference);
  add_to(sums + 1, norm);
}

KERNEL scale(complex* slab, index count, double factor) {
  FOR_EACH(i, count) slab[i] = real(factor) * slab[i];
}
