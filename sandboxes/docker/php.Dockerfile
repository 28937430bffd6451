# BASE is the image that common.Dockerfile makes.
ARG BASE
FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends composer php-cli php-curl php-google-protobuf php-mbstring php-mysql php-pgsql php-sqlite3 php-xml unzip \
 && ln -s /usr/share/php /opt/runtime/php \
 && apt-get clean
