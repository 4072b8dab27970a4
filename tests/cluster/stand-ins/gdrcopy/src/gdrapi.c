/* The tests' benchmarks print this time, so that a patch or a flag can make a regression. */
const char *gdr_copy_time(void) {
    return "copy time " COPY_TIME;
}
