FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY scripts/install-packages.sh scripts/
COPY scripts/packages scripts/packages
RUN scripts/install-packages.sh build dist
COPY . .
RUN make dist && mkdir /out && tar -xzf dist/gpupool-*.tar.gz -C /out --strip-components=1

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/*
COPY --from=build /out /usr/local
# Has NVIDIA's container runtime mount libcuda and NVML. Which devices it mounts is left to the device plugin.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here instead, and does not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
USER 65532:65532
ENTRYPOINT ["gpupool"]
