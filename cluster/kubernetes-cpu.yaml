# Copy this file and fill in your site's names. docs/clusters.md explains every key.
backend: kubernetes
namespace: covidst
image: registry.example.org/covidst:0.1.0

# Each worker pod. It runs a worker on each core, and they share its memory.
cores: 4
memory: 16 GB
max_pods: 8

# For --out s3://...: a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
environment_secrets: [s3-credentials]
# environment: {AWS_ENDPOINT_URL: "https://s3.example.org"}

# Or a ReadWriteMany volume that this machine mounts at the same path:
# volume: {claim: results, path: /results}
