# From the root of the repository: docker build -f deploy/Dockerfile -t remuda .
FROM rust:1.95-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends libssl-dev pkg-config make
WORKDIR /source
COPY Cargo.toml Cargo.lock README.md ./
COPY examples examples
COPY src src
COPY tests/main.rs tests/
COPY benches benches
RUN cargo build --release --locked --bin remuda

FROM debian:bookworm-slim
# ssh-keygen and gpg check signatures. Add kustomize and helm if your repository uses them.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libssl3 openssh-client gpg \
    && rm -rf /var/lib/apt/lists/* && useradd --uid 65532 --no-create-home --home-dir /var/lib/remuda remuda
COPY --from=build /source/target/release/remuda /usr/local/bin/
USER 65532
ENTRYPOINT ["remuda"]
