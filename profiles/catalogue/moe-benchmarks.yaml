# The modes of `fabricbench-workload moe`. Their options are those of src/workload/spec.

- { name: moe/decode, traffic: experts, gin: never, source: src/workload/moe }
- { name: moe/prefill, traffic: experts, gin: never, source: src/workload/moe }
