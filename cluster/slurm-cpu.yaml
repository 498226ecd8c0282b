# Copy this file and fill in your site's names. docs/clusters.md explains every key.
backend: slurm
queue: compute
# account: my-project
# qos: normal

# Each worker job. It runs a worker on each core, and they share its memory.
cores: 16
memory: 64 GB
walltime: 04:00:00
max_jobs: 8
# interface: ib0

# setup:
#   - module load python/3.12

# The job that `covidst submit` starts. It must outlast the whole sweep.
driver:
  memory: 8 GB
  walltime: 24:00:00
