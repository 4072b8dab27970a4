# EC2 instance types with GPUs and EFA. `sm` is the GPU's compute capability, and `network_gbps`
# is for one node.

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

- name: g6e.48xlarge
  gpu: L40S
  gpus: 8
  sm: 89
  efa_devices: 4
  network_gbps: 400
  lacks_nvlink: true
  unconfirmed: its number of GPUs
  source: *aws

- name: g7e.48xlarge
  gpu: RTX PRO 6000
  gpus: 8
  sm: 120
  efa_devices: 4
  network_gbps: 1600
  lacks_nvlink: true
  unconfirmed: its GPUs and their architecture
  source: *aws
