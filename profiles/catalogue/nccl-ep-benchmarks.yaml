# The two algorithms of NCCL EP's ep_bench: low latency and high throughput.

- name: nccl-ep/decode
  traffic: experts
  gin: between-nodes
  options: &shape [tokens, hidden, top_k, experts]
  source: NVIDIA/nccl-extensions, nccl_ep/ep_bench.cu

- name: nccl-ep/prefill
  traffic: experts
  gin: between-nodes
  options: *shape
  source: NVIDIA/nccl-extensions, nccl_ep/ep_bench.cu
