# BASE is the image that common.Dockerfile makes.
ARG BASE
FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends mariadb-server-core \
 && apt-get clean
