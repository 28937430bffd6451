# BASE is the image that common.Dockerfile makes.
ARG BASE
FROM ${BASE}
# Hides libfaketime's clock_gettime and pthread_cond_init, by their hashes: see "Redis" in docs/contributing/hosting.md.
RUN LC_ALL=C sed -i 's/\x55\xdd\x71\|\xfc\x80\xeb/\x00\x00\x00/g' /opt/runtime/libfaketime.so.1
