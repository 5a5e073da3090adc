GOLANGCI_LINT := bin/golangci-lint-v2.15.0
ACTIONLINT := bin/actionlint-v1.7.12
CONTROLLER_GEN := bin/controller-gen-v0.23.0
HELM_VERSION := 4.2.0
HELM := $(or $(shell command -v helm),$(CURDIR)/bin/helm-$(HELM_VERSION))
# The tests find helm by this.
export ROLLBOOK_HELM = $(HELM)

TESTED := . test tools
MODULES := $(TESTED) test/bench/peer
GENERATED := api/openapi.json api/v1alpha1/zz_generated.deepcopy.go deploy/crd internal/manifest/crd.yaml internal/manifest/nodebudget_crd.yaml deploy/chart/files deploy/install.yaml deploy/argocd/argocd-cm.yaml
SEEDS ?= 100000
# A count, because Go 1.26 sometimes reports the end of a duration as a failure, "context deadline exceeded".
FUZZTIME ?= 100000x
RUN ?= .
LONG_TESTS = $(shell grep -rl --include='*_test.go' '^//go:build long' test | xargs sed -n 's/^func \(Test[A-Za-z0-9]*\).*/\1/p' | paste -sd '|' -)

VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
binaries = $(1:%=$(DIST)/%/rollbook)
RELEASE = go -C tools run ./release -version '$(VERSION)' -dist '$(abspath $(DIST))'

.PHONY: build demo test test-short test-long test-nodes test-programs sim bench fuzz lint generate manifests check-generated dist image clean help FORCE

build: ## Build bin/rollbook.
	go build -o bin/rollbook ./cmd/rollbook

demo: build ## Roll a driver across a throwaway cluster. KEEP=1 leaves the cluster up.
	@cd test && go build -o ../bin/demo ./demo
	@bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

# The module test builds rollbook as it runs, so Go's cache of results would miss a change to the product.
test: test-programs $(HELM) ## Run every test that needs no root, the end-to-end ones included.
	go test ./...
	cd tools && go test ./...
	cd test && go test -count=1 -p 1 -timeout 60m ./...

test-short: ## Run the tests that need no cluster and no other program.
	@set -e; for module in $(TESTED); do go -C $$module test -short ./...; done

test-long: fuzz $(HELM) ## Run the soaks, the release builds, the race detector and the fuzzers.
	go test -race ./...
	cd test && go test -count=1 -p 1 -timeout 60m -tags long -run '^($(LONG_TESTS))$$' ./...

# Without a list of packages, go test shows the lab's progress as it comes.
test-nodes: $(HELM) ## Run the tests on real nodes, or those that match RUN. Needs root.
	cd test/nodes/machine && go test -tags nodes -failfast
	@mkdir -p bin/nodes
	cd test/nodes && go test -tags nodes -v -parallel 2 -timeout 60m -run '$(RUN)' -artifacts -outputdir '$(CURDIR)/bin/nodes'

# go test does not say what it skips. With CI set, those tests fail instead.
test-programs:
	@for program in chromium prometheus promtool; do command -v $$program >/dev/null || \
		echo "Skipping the tests that need $$program. On Debian: apt-get install chromium prometheus" >&2; done

sim: ## Run the simulator over SEEDS seeds.
	cd test && go run ./sim/cmd/sim -seeds $(SEEDS)

bench: ## Run the benchmarks. BENCH holds their arguments.
	cd test && go run ./bench $(BENCH)

fuzz: ## Fuzz each decoder for FUZZTIME, a count of inputs or a duration.
	@set -e; for package in $$(grep -rl --include='*_test.go' --exclude-dir=test '^func Fuzz' . | xargs -n 1 dirname | sort -u); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME); \
		done; \
	done

lint: $(GOLANGCI_LINT) $(ACTIONLINT) $(HELM) ## Run go vet and golangci-lint on each module, helm lint and actionlint.
	$(ACTIONLINT) .github/workflows/*.yaml
	$(HELM) lint --strict --quiet --namespace rollbook deploy/chart
	$(HELM) lint --strict --quiet --namespace rollbook --values test/install/testdata/every-option.yaml deploy/chart
	set -e; for module in $(MODULES); do (cd $$module && go vet -tags long,nodes ./... && $(CURDIR)/$(GOLANGCI_LINT) run ./...); done

generate: $(CONTROLLER_GEN) ## Regenerate the deep-copy functions, the CRDs, the OpenAPI document and deploy/install.yaml.
	$(CONTROLLER_GEN) object crd paths=./api/v1alpha1 output:crd:dir=deploy/crd
	cp deploy/crd/rollbook.dev_noderollouts.yaml internal/manifest/crd.yaml
	cp deploy/crd/rollbook.dev_nodebudgets.yaml internal/manifest/nodebudget_crd.yaml
	go test ./api -count=1 -run OpenAPIDocument -rewrite
	@$(MAKE) --no-print-directory manifests

# A chart reads no file outside its folder. Versions of helm differ in their blank lines.
manifests: $(HELM)
	cp deploy/crd/rollbook.dev_noderollouts.yaml deploy/chart/files/crd.yaml
	cp deploy/crd/rollbook.dev_nodebudgets.yaml deploy/chart/files/nodebudget-crd.yaml
	cp deploy/rbac/jobs.yaml deploy/chart/files/jobs.yaml
	@set -e; rendered=$$($(HELM) template rollbook deploy/chart --namespace rollbook); { \
		echo '# Generated from deploy/chart by make generate. Put your own image in place of rollbook:devel; see docs/install.md.'; \
		printf '%s\n' "$$rendered" | awk '/^# Source: /{next} /^$$/{blank=blank "\n"; next} /^---$$/{blank=""} {print blank $$0; blank=""}'; \
	} > deploy/install.yaml
	@{ \
		echo '# A patch for the ConfigMap argocd-cm, generated from health.lua by make generate.'; \
		printf 'data:\n  resource.customizations.health.rollbook.dev_NodeRollout: |\n'; \
		sed 's/^./    &/' deploy/argocd/health.lua; \
	} > deploy/argocd/argocd-cm.yaml

check-generated: generate ## Fail if a generated file or a go.mod is stale.
	git diff --exit-code -- $(GENERATED)
	set -e; for module in $(MODULES); do go -C $$module mod tidy -diff; done

dist: $(call binaries,$(PLATFORMS)) ## Build an archive for each of PLATFORMS, and their checksums, into dist.
	@$(RELEASE) -license '$(CURDIR)/LICENSE' archives $(PLATFORMS)

image: $(if $(IMAGE),$(call binaries,$(filter linux/%,$(PLATFORMS)))) ## Push a multi-architecture image to the repository IMAGE.
	@test -n '$(IMAGE)' || { echo 'Name a repository that you can push to: make image IMAGE=REGISTRY/rollbook' >&2; exit 2; }
	@$(RELEASE) -image '$(IMAGE)' push $(filter linux/%,$(PLATFORMS))

$(DIST)/%/rollbook: FORCE
	CGO_ENABLED=0 GOOS=$(*D) GOARCH=$(*F) go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)' -o $@ ./cmd/rollbook

clean: ## Remove what was built, and the demo's journal.
	rm -rf bin dist demo-journal

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## /{printf "%-16s %s\n", $$1, $$2}' Makefile

# Tools are installed by version, outside go.mod, to keep the product's dependencies its own.
bin/golangci-lint-%:
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv bin/golangci-lint $@

bin/actionlint-%:
	GOBIN=$(CURDIR)/bin go install github.com/rhysd/actionlint/cmd/actionlint@$*
	mv bin/actionlint $@

bin/controller-gen-%:
	GOBIN=$(CURDIR)/bin go install sigs.k8s.io/controller-tools/cmd/controller-gen@$*
	mv bin/controller-gen $@

$(CURDIR)/bin/helm-%:
ifneq ($(shell command -v micromamba),)
	micromamba create --yes --quiet --prefix $@.env --override-channels --channel conda-forge kubernetes-helm=$*
	cp $@.env/bin/helm $@
	rm -rf $@.env
else
	GOBIN=$(CURDIR)/bin go install helm.sh/helm/v4/cmd/helm@v$*
	mv bin/helm $@
endif
