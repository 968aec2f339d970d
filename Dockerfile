# docs/daemon.md says how to run this.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin actiondex --bin index-inspect

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell chromium-sandbox \
      fonts-liberation fonts-noto-cjk fonts-noto-core tini tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --system --uid 10001 --create-home --home-dir /var/lib/actiondex actiondex
COPY --from=build /source/target/release/actiondex /source/target/release/index-inspect /usr/local/bin/
USER actiondex
ENV ACTIONDEX_HOME=/var/lib/actiondex ACTIONDEX_CONFIG=/etc/actiondex/actiondex.toml ACTIONDEX_LISTEN=0.0.0.0:7878
VOLUME /var/lib/actiondex
EXPOSE 7878
HEALTHCHECK CMD ["actiondex", "status"]
# A browser that is killed leaves children, which the first process must reap.
ENTRYPOINT ["tini", "--", "actiondex"]
CMD ["serve"]
