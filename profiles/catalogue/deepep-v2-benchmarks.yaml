# DeepEP V2 has one test. These two differ in their default number of tokens.

- name: deepep-v2/decode
  traffic: experts
  launch: torchrun
  gin: between-nodes
  options: &options [tokens, hidden, top_k, experts, sms, queue_pairs]
  source: deepseek-ai/DeepEP, tests/elastic/test_ep.py

- name: deepep-v2/prefill
  traffic: experts
  launch: torchrun
  gin: between-nodes
  options: *options
  source: deepseek-ai/DeepEP, tests/elastic/test_ep.py
