# Build from the project's root, after ./dev package:
#   docker build -f deploy/Dockerfile -t weir .
FROM debian:12-slim

COPY build/packages/weir_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /tmp/weir_*.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/weir_*.deb \
    && install -d -o 10001 -g 10001 /var/lib/weir

USER 10001:10001
# State goes to weir-state in here.
WORKDIR /var/lib/weir
ENTRYPOINT ["weir"]
CMD ["--help"]
