description: A transformer's collectives, with tensor groups of one node and of two
repeats: 5
timeout: 3m
benchmarks:
  - run: llm/*
    nodes: 2
    args: { tp: [8, 16] }
