# From the project's root: docker build -f cluster/Dockerfile -t sketchpipe .
FROM python:3.11-slim

# torch.compile needs a compiler, and KubeRay's health checks need wget.
RUN apt-get update && apt-get install -y --no-install-recommends g++ wget && rm -rf /var/lib/apt/lists/*

# PyTorch's wheel brings its own CUDA libraries. `ray[default]` adds the job server that a RayJob submits to.
COPY . /opt/sketchpipe
RUN pip install --no-cache-dir --constraint /opt/sketchpipe/constraints.txt '/opt/sketchpipe[ray,autotrace]' 'ray[default]'

ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN useradd --create-home sketchpipe
USER sketchpipe
WORKDIR /home/sketchpipe
CMD ["sketchpipe", "--help"]
