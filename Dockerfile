# lockbench with a Redis server, which it starts as local processes.
#
#   docker build -t lockbench .
#   docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/work" lockbench run

ARG GO_IMAGE=golang:1.26
ARG REDIS_IMAGE=redis:8.2.2

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
ENV CGO_ENABLED=0
RUN go build -trimpath -o /out/lockbench \
      -ldflags "-s -w -X github.com/lockbench/lockbench/cmd/lockbench/cli.release=${VERSION}" ./cmd/lockbench \
 && go build -trimpath -o "/out/lockbench-watcher-linux-$(go env GOARCH)" -ldflags "-s -w" ./containers/lockbench-watcher

FROM ${REDIS_IMAGE}
COPY --from=build /out/ /usr/local/bin/
# Any user can write to both. The servers' data goes to a volume, since a sync in
# the container's own layer is much slower than one on the disk.
RUN mkdir -m 1777 /cache /work
VOLUME /cache
ENV XDG_CACHE_HOME=/cache LOCKBENCH_RUNTIME=process
WORKDIR /work
USER 65534:65534
ENTRYPOINT ["lockbench"]
CMD ["--help"]
