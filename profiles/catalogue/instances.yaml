# EC2 instance types with GPUs and EFA. `sm` is the GPU's compute capability, and `network_gbps`
# is for one node.

- name: p3dn.24xlarge
  gpu: V100
  gpus: 8
  sm: 70
  efa_devices: 1
  network_gbps: 100
  source: &api EC2's DescribeInstanceTypes, as recorded in moto 5.2.7

- name: p4d.24xlarge
  gpu: A100
  gpus: 8
  sm: 80
  efa_devices: 4
  network_gbps: 400
  source: &aws docs.aws.amazon.com/ec2/latest/instancetypes/ac.html

- name: p4de.24xlarge
  gpu: A100
  gpus: 8
  sm: 80
  efa_devices: 4
  network_gbps: 400
  source: *aws

- name: p5.4xlarge
  gpu: H100
  gpus: 1
  sm: 90
  efa_devices: 1
  network_gbps: 100
  lacks_nvlink: true
  source: *api

- name: p5.48xlarge
  gpu: H100
  gpus: 8
  sm: 90
  efa_devices: 32
  network_gbps: 3200
  source: *aws

- name: p5e.48xlarge
  gpu: H200
  gpus: 8
  sm: 90
  efa_devices: 32
  network_gbps: 3200
  source: *aws

- name: p5en.48xlarge
  gpu: H200
  gpus: 8
  sm: 90
  efa_devices: 16
  network_gbps: 3200
  source: *aws

- name: p6-b200.48xlarge
  gpu: B200
  gpus: 8
  sm: 100
  efa_devices: 8
  network_gbps: 3200
  source: *aws

- name: p6-b300.48xlarge
  gpu: B300
  gpus: 8
  sm: 103
  efa_devices: 16
  network_gbps: 6400
  source: *aws

- name: p6e-gb200.36xlarge
  gpu: B200
  gpus: 4
  sm: 100
  efa_devices: 4
  network_gbps: 1600
  arch: aarch64
  nvlink_spans_nodes: true
  source: *aws

# It takes up to two EFA devices, both on its first network card. The usual layout has one.
- name: p6e-gb300r.36xlarge
  gpu: B300
  gpus: 4
  sm: 103
  efa_devices: 1
  network_gbps: 400
  arch: aarch64
  nvlink_spans_nodes: true
  unconfirmed: its network's rate, which is inferred from a measurement of 44 GB/s
  source: NVIDIA/aicr#1256

- { name: g5.8xlarge, gpu: A10G, gpus: 1, sm: 86, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }
- { name: g5.12xlarge, gpu: A10G, gpus: 4, sm: 86, efa_devices: 1, network_gbps: 40, lacks_nvlink: true, source: *api }
- { name: g5.16xlarge, gpu: A10G, gpus: 1, sm: 86, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }
- { name: g5.24xlarge, gpu: A10G, gpus: 4, sm: 86, efa_devices: 1, network_gbps: 50, lacks_nvlink: true, source: *api }
- { name: g5.48xlarge, gpu: A10G, gpus: 8, sm: 86, efa_devices: 1, network_gbps: 100, lacks_nvlink: true, source: *api }

- { name: g6.8xlarge, gpu: L4, gpus: 1, sm: 89, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }
- { name: g6.12xlarge, gpu: L4, gpus: 4, sm: 89, efa_devices: 1, network_gbps: 40, lacks_nvlink: true, source: *api }
- { name: g6.16xlarge, gpu: L4, gpus: 1, sm: 89, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }
- { name: g6.24xlarge, gpu: L4, gpus: 4, sm: 89, efa_devices: 1, network_gbps: 50, lacks_nvlink: true, source: *api }
- { name: g6.48xlarge, gpu: L4, gpus: 8, sm: 89, efa_devices: 1, network_gbps: 100, lacks_nvlink: true, source: *api }

- { name: gr6.8xlarge, gpu: L4, gpus: 1, sm: 89, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }

- { name: g6e.8xlarge, gpu: L40S, gpus: 1, sm: 89, efa_devices: 1, network_gbps: 25, lacks_nvlink: true, source: *api }
- { name: g6e.12xlarge, gpu: L40S, gpus: 4, sm: 89, efa_devices: 1, network_gbps: 100, lacks_nvlink: true, source: *api }
- { name: g6e.16xlarge, gpu: L40S, gpus: 1, sm: 89, efa_devices: 1, network_gbps: 35, lacks_nvlink: true, source: *api }
- { name: g6e.24xlarge, gpu: L40S, gpus: 4, sm: 89, efa_devices: 2, network_gbps: 200, lacks_nvlink: true, source: *api }
- { name: g6e.48xlarge, gpu: L40S, gpus: 8, sm: 89, efa_devices: 4, network_gbps: 400, lacks_nvlink: true, source: *aws }

- { name: g7e.8xlarge, gpu: RTX PRO 6000, gpus: 1, sm: 120, efa_devices: 1, network_gbps: 100, lacks_nvlink: true, source: *api }
- { name: g7e.12xlarge, gpu: RTX PRO 6000, gpus: 2, sm: 120, efa_devices: 1, network_gbps: 400, lacks_nvlink: true, source: *api }
- { name: g7e.24xlarge, gpu: RTX PRO 6000, gpus: 4, sm: 120, efa_devices: 2, network_gbps: 800, lacks_nvlink: true, source: *api }
- { name: g7e.48xlarge, gpu: RTX PRO 6000, gpus: 8, sm: 120, efa_devices: 4, network_gbps: 1600, lacks_nvlink: true, source: *aws }
