ARG RUST_IMAGE=rust:1.95-bookworm
ARG RUNTIME_IMAGE=debian:bookworm-slim

# Cargo refuses a manifest that lists a target whose file is absent, and the image needs none of these.
FROM $RUST_IMAGE AS manifest
COPY Cargo.toml /full.toml
RUN awk '/^\[/ { skip = /^\[\[(bench|example|test)\]\]/ } !skip' /full.toml >/Cargo.toml

FROM $RUST_IMAGE AS build
WORKDIR /build
# The dependencies get a layer of their own, which a change to the source leaves cached.
COPY --from=manifest /Cargo.toml ./
COPY Cargo.lock ./
RUN mkdir src && echo 'fn main() {}' >src/main.rs && cargo build --release --locked && rm -r src
COPY migrations migrations
COPY models models
COPY src src
# Copied files keep their times, so Cargo could take the empty program above for newer.
RUN touch src/main.rs && cargo build --release --locked --bin regimen

FROM $RUNTIME_IMAGE
# A new volume takes the owner of the folder that it is mounted on.
RUN groupadd --gid 10001 regimen \
    && useradd --uid 10001 --gid regimen --no-log-init --home-dir /data --shell /usr/sbin/nologin regimen \
    && install -d -o regimen -g regimen /data /secrets
COPY --from=build /build/target/release/regimen /usr/local/bin/
USER 10001:10001
WORKDIR /data
ENV REGIMEN_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=10s --start-period=60s CMD ["regimen", "health"]
ENTRYPOINT ["regimen"]
CMD ["serve"]
