# DeepEP V1's tests. Each starts the ranks of its own node.

- name: deepep/decode
  traffic: experts
  launch: torchrun
  options: &shape [tokens, hidden, top_k, experts]
  source: deepseek-ai/DeepEP, tests/legacy/test_low_latency.py

- name: deepep/prefill
  traffic: experts
  launch: torchrun
  max_ranks: 160
  options: *shape
  source: deepseek-ai/DeepEP, tests/legacy/test_internode.py and test_intranode.py; awslabs/awsome-distributed-ai, for the limit
