# Every target builds with the same settings, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath $(filter-out -trimpath,$(GOFLAGS))

GOLANGCI_LINT_VERSION := 2.12.2

.PHONY: build test e2e bench lint

# The plugin, as bin/kubectl-apf.
build:
	go build -o bin/kubectl-apf ./cmd/kubectl-apf

# Everything that needs only Go.
test:
	go test ./...

# The built plugin against real apiservers, which are installed on first use.
e2e:
	go test -tags e2e -count=1 -timeout=20m ./test/e2e

# One package at a time, so that benchmarks do not compete for the processor.
bench:
	go test -p=1 -run='^$$' -bench=. -benchmem ./internal/...
	go test -tags e2e -run='^$$' -bench=. -benchtime=30x -timeout=20m ./test/e2e

lint:
	lint=$$(hack/conda-tool golangci-lint $(GOLANGCI_LINT_VERSION)) && "$$lint" run ./...
