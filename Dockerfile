# One image for a server and for a runner. Chromium's sandbox needs deploy/seccomp.json: see docs/operations.md.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-X wheelhouse/internal/version.stamp=$VERSION" -o /wheelhouse ./cmd/wheelhouse

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell fonts-liberation fonts-noto-cjk fonts-noto-color-emoji tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data wheelhouse
COPY --from=build /wheelhouse /usr/local/bin/wheelhouse
USER 10001
ENV WHEELHOUSE_HOME=/data
VOLUME /data
EXPOSE 7420
# tini reaps the helpers that outlive a browser.
ENTRYPOINT ["tini", "--", "wheelhouse"]
CMD ["serve", "--listen", ":7420"]
