# What every image has. BASE is a Debian 13. Python runs init.py, which the engine mounts.
# Exported tests use the databases' clients, and start a Redis.
ARG BASE=debian:trixie-slim
FROM ${BASE}
ENV DEBIAN_FRONTEND=noninteractive
RUN echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/tillproof \
 && apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git libfaketime python3 \
    mariadb-client-core postgresql-client redis-server \
 && apt-get clean
# With its wrapper of epoll_wait renamed: see "Time" in docs/contributing/hosting.md.
RUN mkdir -p /opt/runtime \
 && LC_ALL=C sed 's/epoll_wait\x00/epoll_wai_\x00/g' /usr/lib/*/faketime/libfaketime.so.1 >/opt/runtime/libfaketime.so.1
