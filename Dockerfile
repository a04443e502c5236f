# docker build -t irislive .                          frames, archives, Motion JPEG and traces
# docker build -t irislive:ffmpeg --target ffmpeg .   H.264 and other compressed video too
#
# The runtime image must be Debian-like, with a C library no older than the build image's.
ARG BUILD_IMAGE=rust:1.100-slim-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
# .dockerignore lists what the build needs.
COPY . .
RUN cargo build --release --locked \
    && strip -o /irislive target/release/irislive \
    && rm -rf target

FROM ${RUNTIME_IMAGE} AS base
RUN install -d -o 10001 -g 10001 -m 0750 /data
# Away from loopback, the service refuses to start without a key.
ENV IRISLIVE_LISTEN=0.0.0.0:8080 \
    IRISLIVE_DATABASE=sqlite:///data/irislive.db
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s CMD ["irislive", "health"]
ENTRYPOINT ["irislive"]
CMD ["serve"]

# The service needs ffmpeg 5.1 or later; Debian 12 has 5.1.
FROM base AS ffmpeg
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ffmpeg \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /irislive /usr/local/bin/irislive
USER 10001:10001

# Last, so that it is the default target.
FROM base AS slim
COPY --from=build /irislive /usr/local/bin/irislive
USER 10001:10001
