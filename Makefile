# make bench   what each design costs, and what breaks it
# make test    the tests
# make speed   lockbench beside its peers, on an idle machine
# make build   bin/lockbench
# make dist    release archives for Linux and macOS, in dist/
# make bench-check BASE=REF   whether the work tree is slower than a git ref
# make lint    gofmt, go vet and golangci-lint, in both modules
#
# ARGS goes to the command, or to go test: make bench ARGS="--runtime process"

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X github.com/lockbench/lockbench/cmd/lockbench/cli.release=$(VERSION)
TEST_FLAGS = -count 1 -timeout 20m -parallel 6 $(ARGS)

.PHONY: bench bench-check speed test build dist lint server

# Docker with the official image needs no local server, so the doctor says whether to install one.
bench: build
	@$(if $(filter process host %=process %=host,$(ARGS)),false,bin/lockbench doctor >/dev/null) || .ci/install-server
	bin/lockbench run $(ARGS)

bench-check: server
	.ci/bench-check '$(or $(BASE),HEAD)' $(ARGS)

speed: build server
	go build -C tools -o ../bin/ ./speed
	$(if $(LOCKBENCH_TEST_POSTGRES),,$(if $(shell command -v pg_virtualenv),.ci/with-postgres)) bin/speed $(ARGS)

test: server
	LOCKBENCH_IMAGE=host go test $(TEST_FLAGS) ./...
	go test -C tools $(TEST_FLAGS) ./...

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/lockbench ./cmd/lockbench

dist:
	.ci/dist '$(VERSION)' '$(LDFLAGS)' $(PLATFORMS)

server:
	@.ci/install-server

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags swarm ./...
	go vet -C tools ./...
	go run $(GOLANGCI_LINT) run --build-tags swarm
	go run -C tools $(GOLANGCI_LINT) run
