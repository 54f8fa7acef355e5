# The context holds the vendored crates, since a build container may have no way to a registry.
ARG BASE
FROM $BASE
ENV CARGO_HOME=/usr/local/cargo CARGO_NET_OFFLINE=true
COPY vendor /vendor
COPY config.toml $CARGO_HOME/
