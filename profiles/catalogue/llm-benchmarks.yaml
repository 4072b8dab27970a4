# The modes of `fabricbench-workload llm`. Their options are those of src/workload/spec.

- { name: llm/tp, source: src/workload/llm }
- { name: llm/sp, source: src/workload/llm }
- { name: llm/ulysses, source: src/workload/llm }
