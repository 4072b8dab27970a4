# What a library does unasked from some release on. A comparison across that release lists it under "what differs".
#
# component: as a log names it, with its version
# variable:  what changes it, from that release on
# default:   that variable's default
# before:    the value that describes earlier releases, which ignore the variable

- component: nvshmem
  since: 3.7.0
  what: NVSHMEM's pinning to its GPU's NUMA node
  variable: NVSHMEM_CPU_AFFINITY
  default: AUTO
  before: "OFF"
  source: NVSHMEM's reference of environment variables, and its source
