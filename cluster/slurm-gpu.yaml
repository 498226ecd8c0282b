# Copy this file and fill in your site's names. docs/clusters.md explains every key.
backend: slurm
queue: gpu
# account: my-project
# qos: normal

# Each worker job: a worker on each GPU, and CPU workers on the other cores.
gpus: 2
# gpu_type: a100
cores: 16
threads: 2
memory: 128 GB
walltime: 04:00:00
max_jobs: 4
# interface: ib0

# Install covidst with the cuda extra, or run the workers in the CUDA image:
# image: /project/images/covidst-cuda.sif
# setup:
#   - module load apptainer

# The driver needs no GPU.
driver:
  queue: compute
  memory: 16 GB
  walltime: 24:00:00
