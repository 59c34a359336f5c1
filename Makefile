WARPCC_TEST_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/warpcc-tools
export WARPCC_TEST_TOOLS
export CGO_ENABLED = 0

FUZZTIME ?= 10s
# Arguments for the benchmark; try BENCH=-help.
BENCH ?=
VERSION = $(shell git describe --tags --always --dirty)

.PHONY: build tools lint test test-long fuzz demo bench dist clean

build:
	go build -trimpath -o .build/ ./cmd/...

tools:
	.ci/tools

# The linter's cache holds full paths, so checkouts cannot share one.
lint:
	.ci/tools build
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "Run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.build/lint" "$(WARPCC_TEST_TOOLS)/build/bin/golangci-lint" run ./...

# Go's test cache does not see the compilers and programs that tests start.
test: tools build lint
	go test -count=1 -timeout=3h ./...

test-long:
	.ci/tools $(addprefix cuda-,12.0 12.1 12.4 12.6 12.9 13.1 13.2) mpi python pytorch gcc clang-23 glibc rattler debian-cuda bazel-worker
	WARPCC_TEST_LONG=1 $(MAKE) test

fuzz: tools
	@set -e; for package in $$(go list ./...); do \
		targets=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$targets" | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

demo: build
	@nvcc=$$(.ci/tools nvcc) && testdata/projects/demo.sh .build/warpcc "$$nvcc"

bench: tools
	.ci/tools torch bazel-worker
	go run ./driver/testkit/bench $(BENCH)

dist: build
	rm -rf .build/dist
	set -e; for arch in amd64 arm64; do \
		name=warpcc-$(VERSION)-linux-$$arch; dir=.build/dist/$$name; \
		mkdir -p $$dir/completions; \
		GOOS=linux GOARCH=$$arch go build -trimpath -ldflags="-s -w -X main.version=$(VERSION)" -o $$dir/ ./cmd/...; \
		for shell in bash zsh fish; do .build/warpcc completion $$shell >$$dir/completions/warpcc.$$shell; done; \
		cp -R README.md CHANGELOG.md docs $$dir; \
		tar -C .build/dist --sort=name --owner=0 --group=0 --numeric-owner -czf $$dir.tar.gz $$name; \
		rm -r $$dir; \
	done
	cd .build/dist && sha256sum *.tar.gz >SHA256SUMS

clean:
	rm -rf .build
