# The context is the installed Rust toolchain.
ARG BASE
FROM $BASE
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends g++ make
COPY bin /usr/local/bin
COPY lib /usr/local/lib
