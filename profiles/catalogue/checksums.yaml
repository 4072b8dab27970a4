# Published checksums, by a download's file name or a wheel's requirement. `fabricbench lock`
# records the rest.

- file: aws-efa-installer-1.38.1.tar.gz
  sha256: 83923374afd388b1cfcf4b3a21a2b1ba7cf46a01a587f7b519b8386cb95e4f81
  source: aws/aws-parallelcluster-cookbook#2953

- file: aws-efa-installer-1.41.0.tar.gz
  sha256: 3506354cdfbe31ff552fe75f5d0d9bb7efd29cf79bd99457347d29c751c38f9f
  source: aws/aws-parallelcluster-cookbook#2953

- file: aws-efa-installer-1.50.0.tar.gz
  sha256: fa6dff8593d866866c13cb4640d9059835cd4efa427971f100ab40c97bef2841
  source: third parties' build files

- file: aws-efa-installer-1.51.0.tar.gz
  sha256: 83993044fa4df3dc2f8b5c2f7051d61b9689441be023a2c92ea51d3f53f2465c
  source: third parties' build files

- file: nvshmem_src_3.2.5-1.txz
  sha256: eb2c8fb3b7084c2db86bd9fd905387909f1dfd483e7b45f7b3c3d5fcf5374b5a
  source: spack/spack-packages, nvshmem

- file: nvshmem_src_cuda12-all-all-3.3.9.tar.gz
  sha256: ba41e9ad6650cf99c1a60a3e47c19d1d97d814add7d35ea72337520ae13eeb59
  source: spack/spack-packages, nvshmem

- file: libnvshmem-linux-x86_64-3.7.0_cuda13-archive.tar.xz
  sha256: f954ed91fa270f4b905391e03d808f60c73b894d88ef0aae865916d685353b8c
  source: NVIDIA's redistrib manifest

- file: libnvshmem-linux-x86_64-3.7.0_cuda12-archive.tar.xz
  sha256: 7c65a151fa2d55d25650fdbdd368467942743f64f3a3e66f01ef36c55e68c955
  source: NVIDIA's redistrib manifest

- file: libnvshmem-linux-sbsa-3.7.0_cuda12-archive.tar.xz
  sha256: b82e2f0f9cb340f530ca169307fbde228b60b1477713beb04efb4a068486d1ed
  source: NVIDIA's redistrib manifest

- file: libnvshmem-linux-x86_64-3.9.1_cuda13-archive.tar.xz
  sha256: e99d33b8196ec46aa661507fda45c2716d8eaca1b62fdbeddfb20e35587c431b
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-x86_64-11.4.0.6_cuda12-archive.tar.xz
  sha256: 6a0597e10e698ab46ea9a607efe06f681ba6e2bf0d8eddd8a72a09c18a8f7253
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-sbsa-11.4.0.6_cuda12-archive.tar.xz
  sha256: c0f944fd6ef2e13ef5adfd48ef2e02660f5f573a69c515580096a9eaae13be16
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-x86_64-12.1.3.2_cuda13-archive.tar.xz
  sha256: 3f4e447d0fb3571ddd751cd7215f182a1c14dbc4ff23cdfc988ef491a6cc984a
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-sbsa-12.1.3.2_cuda13-archive.tar.xz
  sha256: 17482614488d9ed190d576ba041762df8252b9a67768cbc118042c6603a78c19
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-x86_64-12.6.0.3_cuda13-archive.tar.xz
  sha256: 3177d29d0c14563a3b1844599a1dcbc46d7128b8a0e828cfd8b49a0c64ead437
  source: NVIDIA's redistrib manifest

- file: libcufftmp-linux-sbsa-12.6.0.3_cuda13-archive.tar.xz
  sha256: 6a085d5bc39113adfd92870f264ab95ad05202f79a7567b62d532d687e379f28
  source: NVIDIA's redistrib manifest

- file: rust-1.95.0-x86_64-unknown-linux-gnu.tar.xz
  sha256: 2e0338f18ecbaa4a0f631b9e80e8b8e26bb6fe77dd5454fba8a70cf96c1e84a1
  source: Rust's release manifest for 1.95.0

- file: rust-1.95.0-aarch64-unknown-linux-gnu.tar.xz
  sha256: 094c9c36531911c5cc7dd6ab2d3069ab8dcd744d6239b0bda1387b243dfc391e
  source: Rust's release manifest for 1.95.0

- file: nvidia-cuda-runtime==13.0.96
  arch: x86_64
  sha256: 7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548
  source: computed from NVIDIA's wheel

- file: nvidia-cuda-runtime-cu12==12.9.79
  arch: x86_64
  sha256: 25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3
  source: computed from NVIDIA's wheel

- file: nvidia-cufftmp-cu12==11.4.0.6
  arch: x86_64
  sha256: e4ee8f5a88554eceaae1f3e0813817a7f63da85f0b4e6819bcb5fed9e4d2919e
  source: computed from NVIDIA's wheel

- file: nvidia-cufftmp-cu13==12.6.0.3
  arch: x86_64
  sha256: b212e0066c278015c7a692915b861796d98476d039f52b5bc011a564639eeb7d
  source: computed from NVIDIA's wheel

- file: nvidia-nccl-cu13==2.30.7
  arch: x86_64
  sha256: cefa7fdb9710efd0f39c5f1be1d61ff6fc9a996c451265bd7fbdcf9455ed4b50
  source: computed from NVIDIA's wheel

- file: nvidia-nvshmem-cu13==3.8.0
  arch: x86_64
  sha256: 81a4d1f666543e6d34df6d2ff940c7da1435e34e186aab6f3c2b48861b64ef38
  source: computed from NVIDIA's wheel

- file: nvidia-nccl-cu13==2.30.4
  arch: x86_64
  sha256: 534dbf3058cadb625f08ab0d17f1dffad3b961a2bfa360d66633fcf21be53f57
  source: computed from NVIDIA's wheel

- file: nvidia-nccl-cu13==2.30.4
  arch: aarch64
  sha256: e99308a3a89fba78918d50886e81072a6c8b0b4199feb02c3903e63713a6525a
  source: computed from NVIDIA's wheel

- file: nvidia-nccl-cu13==2.32.7
  arch: x86_64
  sha256: aeb74cd018c1825f5bd5a7c3420a288c648001368b85ac3c5569aa4e7658d4ca
  source: computed from NVIDIA's wheel

- file: nvidia-nccl-cu13==2.32.7
  arch: aarch64
  sha256: b0635c3c752847f063926726e872d6282ad7c2058ea725e53a482f1088155a28
  source: computed from NVIDIA's wheel

- file: nvidia-nvshmem-cu13==3.7.0
  arch: x86_64
  sha256: 0d2405b559a8affd7ce4daeb7202e872cce6db14df2ab397894ea24edbf5473e
  source: computed from NVIDIA's wheel

- file: nvidia-cufftmp-cu13==12.1.3.2
  arch: x86_64
  sha256: 9caf70206b4f558d5ee3c3899ada2e416f02341957a19612cc1fe9ac61a6df93
  source: computed from NVIDIA's wheel
