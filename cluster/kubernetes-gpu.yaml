# Copy this file and fill in your site's names. docs/clusters.md explains every key.
backend: kubernetes
namespace: covidst
image: registry.example.org/covidst:0.1.0-cuda

# Each worker pod: a worker on the GPU, and CPU workers on the other cores.
gpus: 1
cores: 8
threads: 2
memory: 48 GB
max_pods: 4
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
# node_selector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}

# For --out s3://...: a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
environment_secrets: [s3-credentials]

driver:
  memory: 16 GB
