# UCCL's tests of expert parallelism.

- name: uccl/decode
  traffic: experts
  launch: torchrun
  options: &shape [tokens, hidden, top_k, experts]
  source: uccl-project/uccl, ep/bench/test_low_latency.py

- name: uccl/prefill
  traffic: experts
  launch: torchrun
  options: *shape
  source: uccl-project/uccl, ep/bench/test_internode.py and test_intranode.py
