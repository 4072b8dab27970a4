# The modes of `fabricbench-workload llm`.

- name: llm/tp
  options: &options [device, sequence, hidden, layers, tp, precision, bucket, iterations, warmup, communication_only, share_gpu]
  source: src/workload/llm

- { name: llm/sp, options: *options, source: src/workload/llm }
- { name: llm/ulysses, options: *options, source: src/workload/llm }
