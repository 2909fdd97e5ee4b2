GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
NODE_MODULES := node_modules/.package-lock.json

# Each set of compiler settings compiles SQLite and QuickJS again, which takes minutes. So every
# target shares one of two sets: these, or these and RACE.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath
# TestMain in test/main_test.go builds the binary with the same flags, and gives the reason for them.
RACE := -race '-gcflags=modernc.org/...=-race=false -d=checkptr=0' '-gcflags=modernc.org/sqlite=-d=checkptr=0' \
	'-gcflags=image/...=-race=false -d=checkptr=0' '-gcflags=regexp/...=-race=false -d=checkptr=0' \
	$(foreach part,ssa frontend backend/...,'-gcflags=github.com/tetratelabs/wazero/internal/engine/wazevo/$(part)=-race=false -d=checkptr=0')
# Tests spend much of their time waiting, so more run at once than there are processors.
TEST_FLAGS ?= -count=1 -parallel 4

.PHONY: run build check test test-long test-tools bench compare soak lint types generate fresh dist

run: build ## Install what is missing, build, and run the demo
	@scripts/install-missing browser
	bin/wheelhouse demo

build: ## Build bin/wheelhouse
	$(GO) build -ldflags '-X wheelhouse/internal/version.stamp=$(VERSION)' -o bin/wheelhouse ./cmd/wheelhouse

check: generate types lint test-tools ## For an ordinary change: generate, lint, unit tests and headless cells
	$(GO) test -short -parallel 4 ./internal/...
	$(GO) test -short $(TEST_FLAGS) ./test -run 'TestCells/headless'

# Package test is named first, so that the others run beside it and not before it.
test: test-tools ## Test every feature with the race detector
	CGO_ENABLED=1 $(GO) test $(RACE) -short $(TEST_FLAGS) -timeout 15m ./test ./...

test-long: test-tools ## Also every cell on every back end, every cluster fault, more seeds, a virtual machine, and every package
	@scripts/install-missing firefox applications toolkits vm arm64
	SEEDS=40 CGO_ENABLED=1 $(GO) test $(RACE) -tags long $(TEST_FLAGS) -timeout 60m ./...
	$(MAKE) dist
	scripts/try-installs
	scripts/try-arm64

test-tools: $(NODE_MODULES)
	@scripts/install-missing browser full-browser compiler desktop desktop-tests

bench: build $(NODE_MODULES) ## Measure common cells, the cost of the record and of the proxy, the delay of a takeover, the desktop and the fleet
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/cells.bench.mjs
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/record.bench.mjs
	$(GO) test -run '^$$' -bench . -benchtime 60x ./internal/browser/cdpdriver
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/takeover.bench.mjs
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/desktop.bench.mjs
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/fleet.bench.mjs
	BINARY="$(CURDIR)/bin/wheelhouse" node test/node/pool.bench.mjs
	$(GO) test -run '^$$' -bench . -benchtime 5000x ./internal/fleet

compare: build ## Measure wheelhouse beside other browser tools; COMPARE passes flags, such as --quick
	@scripts/install-missing node full-browser
	test/compare/install-peers
	BINARY="$(CURDIR)/bin/wheelhouse" node test/compare/compare.mjs $(COMPARE)

soak: ## Run 10,000 cells with takeovers and crashes, and fail if the runner grows
	@scripts/install-missing browser
	$(GO) test -tags soak -run TestSoak -count=1 -timeout 2h -v ./test

lint: $(GOLANGCI_LINT) $(NODE_MODULES) ## Run golangci-lint and Biome
	$(GOLANGCI_LINT) run
	node_modules/.bin/biome ci

types: $(NODE_MODULES) ## Check the TypeScript
	node_modules/.bin/tsc -p internal/browser/injected
	node_modules/.bin/tsc -p internal/extension/src
	node_modules/.bin/tsc -p internal/generate/reader
	node_modules/.bin/tsc -p internal/panel/ui
	node_modules/.bin/tsc -p internal/jsapi/js
	node_modules/.bin/tsc -p scripts

generate: $(NODE_MODULES) ## Rebuild the generated files after a change to TypeScript, or to a Go type that it shares
	$(GO) generate ./...

fresh: generate ## Fail if a generated file or go.mod is out of date
	git diff --stat --exit-code -- '*.gen.*' docs/api.md
	$(GO) mod tidy -diff

dist: $(NODE_MODULES) ## Build the packages into dist/, for every system or for TARGETS, such as linux/amd64
	@scripts/install-missing packaging
	GO=$(GO) scripts/dist '$(VERSION)' $(TARGETS)

$(NODE_MODULES): package-lock.json
	@scripts/install-missing node
	npm ci --no-audit --no-fund --ignore-scripts

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/bin" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@
