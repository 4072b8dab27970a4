# The GPUs of the instance types. `name` is whole words of what CUDA prints, and `nvlink` is one GPU's
# rate in one direction, in GB/s: half of the figure that NVIDIA advertises. `memory_gib` is the size
# that NVIDIA advertises, read as GiB, so that `plan` never refuses a problem that would fit.

- { name: V100-SXM2-32GB, memory_gib: 32, instances: [p3dn.24xlarge], source: "nccl-tests' logs in AWS's guides. Its NVLink has no switch, so no one rate holds for all pairs" }
- { name: A100-SXM4-40GB, memory_gib: 40, instances: [p4d.24xlarge], nvlink: 300, source: &a100 "nccl-tests' logs in AWS's guides; NVIDIA's 600 GB/s" }
- { name: A100-SXM4-80GB, memory_gib: 80, instances: [p4de.24xlarge], nvlink: 300, source: *a100 }
- { name: H100, memory_gib: 80, instances: [p5.48xlarge, p5.4xlarge], nvlink: 450, has_nvls: true, source: &hopper "NVIDIA/nccl#1374" }
- { name: H200, memory_gib: 141, instances: [p5e.48xlarge, p5en.48xlarge], nvlink: 450, has_nvls: true, source: *hopper }
- { name: B200, memory_gib: 180, instances: [p6-b200.48xlarge], nvlink: 900, has_nvls: true, source: &blackwell "NVIDIA's 1.8 TB/s" }
- { name: B300, memory_gib: 288, instances: [p6-b300.48xlarge], nvlink: 900, has_nvls: true, source: *blackwell }
- { name: GB200, memory_gib: 186, instances: [p6e-gb200.36xlarge], nvlink: 900, has_nvls: true, source: *blackwell }
- { name: GB300, memory_gib: 288, instances: [p6e-gb300r.36xlarge], nvlink: 900, has_nvls: true, source: *blackwell }

- { name: A10G, memory_gib: 24, instances: [g5.8xlarge, g5.12xlarge, g5.16xlarge, g5.24xlarge, g5.48xlarge], source: &types instances.yaml }
- { name: L4, memory_gib: 24, instances: [g6.8xlarge, g6.12xlarge, g6.16xlarge, g6.24xlarge, g6.48xlarge, gr6.8xlarge], source: *types }
- { name: L40S, memory_gib: 48, instances: [g6e.8xlarge, g6e.12xlarge, g6e.16xlarge, g6e.24xlarge, g6e.48xlarge], source: *types }
- { name: RTX PRO 6000, memory_gib: 96, instances: [g7e.8xlarge, g7e.12xlarge, g7e.24xlarge, g7e.48xlarge], source: *types }
