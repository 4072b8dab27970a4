- name: realm/memspeed
  ranks: per-node
  options: [network, gpus, buffer, iterations, tasks, copies]
  source: StanfordLegion/realm, tests/memspeed.cc
