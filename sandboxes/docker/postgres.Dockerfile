# BASE is the image that common.Dockerfile makes.
ARG BASE
FROM ${BASE}
RUN echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends postgresql \
 && ln -s /usr/lib/postgresql/*/bin /opt/runtime/bin \
 && apt-get clean
