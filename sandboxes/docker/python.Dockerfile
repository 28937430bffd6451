# BASE is the image that common.Dockerfile makes.
ARG BASE
FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev libpq-dev python3-dev python3-venv \
 && apt-get clean
