version: "2"

run:
  build-tags: [long, nodes]
  timeout: 15m

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nilerr, nolintlint, revive, unconvert]
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: time is an input
        - pattern: ^state\.State\.(Nodes|DaemonSets|Revisions|Budgets|ResourceClaims|CreateFailures)$
          msg: use a Watch method of the view, so that the node is visited again when the object changes
    # Which of our packages each may import. docs/contributing/architecture.md has the reasons.
    depguard:
      rules:
        bbolt:
          list-mode: lax
          files: ["!**/journal/*.go"]
          deny: [{pkg: go.etcd.io/bbolt, desc: only the journal uses bbolt}]
        pure:
          list-mode: lax
          files: ["**/projector/*.go", "**/internal/state/*.go", "**/internal/planner/**", "!$test", "!**/plannertest/*.go"]
          allow: [k8s.io/apimachinery/pkg/util/version]
          deny:
            - {pkg: os, desc: "no I/O, goroutines or randomness"}
            - {pkg: io, desc: "no I/O, goroutines or randomness"}
            - {pkg: net, desc: "no I/O, goroutines or randomness"}
            - {pkg: log, desc: "no I/O, goroutines or randomness"}
            - {pkg: context, desc: "no I/O, goroutines or randomness"}
            - {pkg: sync, desc: "no I/O, goroutines or randomness"}
            - {pkg: math/rand, desc: "no I/O, goroutines or randomness"}
            - {pkg: crypto/rand, desc: "no I/O, goroutines or randomness"}
            - {pkg: k8s.io, desc: "no I/O, goroutines or randomness"}
        journal:
          list-mode: lax
          files: ["${config-path}/journal/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
        informers:
          list-mode: lax
          files: ["${config-path}/informers/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/slim
            - github.com/rollbook/rollbook/internal/lean
        projector:
          list-mode: lax
          files: ["${config-path}/projector/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/state
        executor:
          list-mode: lax
          files: ["${config-path}/executor/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/slim
            - github.com/rollbook/rollbook/internal/lean
            - github.com/rollbook/rollbook/internal/guard
            - github.com/rollbook/rollbook/internal/running
            - github.com/rollbook/rollbook/internal/outbound
            - github.com/rollbook/rollbook/internal/objects
            - github.com/rollbook/rollbook/internal/references
        api:
          list-mode: lax
          files: ["${config-path}/api/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/query
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/journal
        leaves:
          list-mode: lax
          files: ["${config-path}/api/v1alpha1/*.go", "${config-path}/api/client/*.go", "${config-path}/internal/event/*.go", "${config-path}/internal/state/*.go", "${config-path}/internal/window/*.go", "${config-path}/internal/guard/*.go", "${config-path}/internal/lease/*.go", "${config-path}/internal/typo/*.go", "${config-path}/internal/printable/*.go", "${config-path}/internal/refusal/*.go", "${config-path}/internal/lean/*.go", "${config-path}/internal/atomicfile/*.go", "${config-path}/internal/weburl/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
        planner:
          list-mode: lax
          files: ["${config-path}/internal/planner/**", "!$test", "!**/plannertest/*.go"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/internal/planner
        planner-node:
          list-mode: lax
          files: ["**/planner/node/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
        planner-basics:
          list-mode: lax
          files: ["**/planner/drain/*.go", "**/planner/job/*.go", "**/planner/upgrade/*.go", "**/planner/run/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
        planner-methods:
          list-mode: lax
          files: ["**/planner/upgrade/*/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/upgrade$
            - github.com/rollbook/rollbook/internal/planner/job
            - github.com/rollbook/rollbook/internal/planner/drain
        planner-hook:
          list-mode: lax
          files: ["**/planner/hook/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/job
        planner-workloads:
          list-mode: lax
          files: ["**/planner/workload/*.go", "**/planner/gang/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/drain
        planner-prepare:
          list-mode: lax
          files: ["**/planner/prepare/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/drain
            - github.com/rollbook/rollbook/internal/planner/job
            - github.com/rollbook/rollbook/internal/planner/upgrade$
        planner-assess:
          list-mode: lax
          files: ["**/planner/assess/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/drain
            - github.com/rollbook/rollbook/internal/planner/upgrade$
            - github.com/rollbook/rollbook/internal/planner/gang
            - github.com/rollbook/rollbook/internal/planner/prepare
        planner-admit:
          list-mode: lax
          files: ["**/planner/admit/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/run
            - github.com/rollbook/rollbook/internal/planner/drain
            - github.com/rollbook/rollbook/internal/planner/gang
            - github.com/rollbook/rollbook/internal/planner/workload
        planner-claim:
          list-mode: lax
          files: ["**/planner/claim/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner, desc: not among what this stage may import}]
          allow:
            - github.com/rollbook/rollbook/internal/planner/node
            - github.com/rollbook/rollbook/internal/planner/drain
            - github.com/rollbook/rollbook/internal/planner/job
            - github.com/rollbook/rollbook/internal/planner/upgrade$
            - github.com/rollbook/rollbook/internal/planner/admit
            - github.com/rollbook/rollbook/internal/planner/gang
            - github.com/rollbook/rollbook/internal/planner/hook
        planner-readers:
          list-mode: lax
          files: ["**/planner/explain/*.go", "**/planner/forecast/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/planner/upgrade/, desc: only the root knows the kinds of upgrade}]
        engine:
          list-mode: lax
          files: ["${config-path}/internal/engine/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/window
            - github.com/rollbook/rollbook/journal
            - github.com/rollbook/rollbook/projector
            - github.com/rollbook/rollbook/internal/planner
            - github.com/rollbook/rollbook/internal/state
        wording:
          list-mode: lax
          files: ["${config-path}/internal/query/wording/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/internal/typo
            - github.com/rollbook/rollbook/internal/window
        query:
          list-mode: lax
          files: ["${config-path}/internal/query/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/planner
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/state
        history:
          list-mode: lax
          files: ["${config-path}/internal/query/history/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/internal/window
            - github.com/rollbook/rollbook/journal
            - github.com/rollbook/rollbook/projector
        impact:
          list-mode: lax
          files: ["${config-path}/internal/query/impact/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/query/history
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/internal/summary
            - github.com/rollbook/rollbook/journal
        apiserver:
          list-mode: lax
          files: ["${config-path}/internal/apiserver/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/slim
        feed:
          list-mode: lax
          files: ["${config-path}/internal/feed/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/engine
        controller:
          list-mode: lax
          files: ["${config-path}/cmd/rollbook/internal/*/*.go"]
          deny: [{pkg: github.com/rollbook/rollbook/internal/controller, desc: only rollbook run uses the controller}]
        mirror:
          list-mode: lax
          files: ["${config-path}/internal/mirror/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/apiserver
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/state
        responder:
          list-mode: lax
          files: ["${config-path}/internal/responder/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/slim
            - github.com/rollbook/rollbook/internal/state
        slim:
          list-mode: lax
          files: ["${config-path}/internal/slim/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/window
            - github.com/rollbook/rollbook/internal/expression
            - github.com/rollbook/rollbook/internal/weburl
        gates:
          list-mode: lax
          files: ["${config-path}/internal/gates/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/slim
            - github.com/rollbook/rollbook/internal/running
            - github.com/rollbook/rollbook/internal/outbound
            - github.com/rollbook/rollbook/internal/objects
            - github.com/rollbook/rollbook/internal/expression
        gate-parts:
          list-mode: lax
          files: ["${config-path}/internal/outbound/*.go", "${config-path}/internal/objects/*.go", "${config-path}/internal/expression/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/weburl
        references:
          list-mode: lax
          files: ["${config-path}/internal/references/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/objects
            - github.com/rollbook/rollbook/internal/slim
        httpserver:
          list-mode: lax
          files: ["${config-path}/internal/httpserver/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
        running:
          list-mode: lax
          files: ["${config-path}/internal/running/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
        audit:
          list-mode: lax
          files: ["${config-path}/internal/audit/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/journal
        summary:
          list-mode: lax
          files: ["${config-path}/internal/summary/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/client
            - github.com/rollbook/rollbook/internal/audit
            - github.com/rollbook/rollbook/journal
        keeper:
          list-mode: lax
          files: ["${config-path}/internal/summary/keeper/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/internal/audit
            - github.com/rollbook/rollbook/internal/query/impact
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/internal/summary
            - github.com/rollbook/rollbook/journal
        metrics:
          list-mode: lax
          files: ["${config-path}/internal/metrics/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/sink
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/journal
        sink:
          list-mode: lax
          files: ["${config-path}/internal/sink/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query/history
            - github.com/rollbook/rollbook/journal
            - github.com/rollbook/rollbook/internal/atomicfile
        notify:
          list-mode: lax
          files: ["${config-path}/internal/notify/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/internal/outbound
            - github.com/rollbook/rollbook/internal/printable
            - github.com/rollbook/rollbook/internal/query$
            - github.com/rollbook/rollbook/internal/query/wording
            - github.com/rollbook/rollbook/internal/state
            - github.com/rollbook/rollbook/journal
            - github.com/rollbook/rollbook/internal/atomicfile
        files:
          list-mode: lax
          files: ["${config-path}/internal/manifest/*.go", "${config-path}/internal/compat/*.go", "!$test"]
          deny: [{pkg: github.com/rollbook/rollbook, desc: not among what this package may import}]
          allow:
            - github.com/rollbook/rollbook/internal/event
            - github.com/rollbook/rollbook/api/v1alpha1
            - github.com/rollbook/rollbook/internal/manifest
            - github.com/rollbook/rollbook/internal/window
            - github.com/rollbook/rollbook/internal/typo
            - github.com/rollbook/rollbook/internal/weburl
  exclusions:
    presets: [common-false-positives, std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(projector|internal/(state|planner|guard))/
      # Only the code that a visit to a node runs has to watch what it reads.
      - linters: [forbidigo]
        text: use a Watch method
        path-except: ^internal/planner/(assess|claim|drain|gang|hook|job|node|prepare|upgrade)/
      # These files make the watches, or work out a target. A node that waits for room looks for it on a timer.
      - linters: [forbidigo]
        text: use a Watch method
        path: (_test|node/(watch|while_claimed)|version/on_demand|upgrade/target_per_run|drain/(pdb|room)|daemonset/(target|revision|membership))\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
