GO ?= go

.PHONY: build demo test docs lint

# DuckDB's symbols are exported only for extensions, which fieldtrail never loads. Hiding them lets the linker drop what is unused.
ifeq ($(shell uname),Linux)
TRIM = -extldflags=-Wl,--exclude-libs,ALL,--gc-sections
endif
BINARY ?= bin/fieldtrail

build:
	$(GO) build $(BUILDFLAGS) -ldflags '-s -w $(TRIM) $(LDFLAGS_GO)' -o $(BINARY) ./cmd/fieldtrail

demo: build
	bin/fieldtrail demo

test:
	$(GO) test -timeout 45m ./...

# Regenerates the references, the output shown in the manual, and the list of what must keep working.
docs:
	$(GO) test ./cmd -run 'TestDocs|TestSurface' -update
	$(GO) test ./reports -run TestEachFormat -update

lint:
	$(GO) vet -tags e2e,fleet,browser ./...
	golangci-lint run

.PHONY: dist accuracy
dist:
	scripts/dist.sh

accuracy:
	@$(GO) test -count 1 -run TestAccuracy -v ./analyze | grep -o 'accuracy: .*' | sort

.PHONY: stories
stories:
	$(GO) test -timeout 30m ./cmd -run TestTheExplorerGivesTheCommandsAnswers -every-story

.PHONY: record
record:
	$(GO) run ./fixtures/record $(RECORDING) $(SEED)

.PHONY: e2e bench-serve
e2e: build
	$(GO) build -C e2e/fluxapply -o ../../bin/fluxapply .
	$(GO) test -tags e2e -count 1 -p 1 -timeout 30m -v ./e2e ./ingest/cluster

bench-serve: build
	$(GO) test -tags e2e -run '^$$' -bench Serve -benchtime 1x ./e2e

.PHONY: browser picture
browser:
	$(GO) test -tags browser -timeout 20m ./cmd -run Browser

picture:
	$(GO) test -tags browser ./cmd -run BrowserPictures -pictures $(CURDIR)/docs

.PHONY: bench-ui
bench-ui:
	$(GO) test -run '^$$' -bench Explorer -benchtime 5x -timeout 20m ./cmd

.PHONY: bench bench-docs fleet
bench: build
	$(GO) run ./fixtures/bench bin/fieldtrail $(CASES)

bench-docs: build
	$(GO) run ./fixtures/bench -into docs/performance.md bin/fieldtrail

fleet:
	$(GO) test -tags fleet -count 1 -timeout 20m -v -run TestFleet ./cmd

# Once for each new database format, before its release.
.PHONY: released-database
released-database:
	$(GO) test -count 1 -run TestReleasedDatabasesOpenWhole ./database -release
