version: "2"
run:
  build-tags: [peers]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - lll
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      # Messages for a person have nowhere to report a failure. Data goes through a
      # bufio.Writer or another writer whose final error is checked.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layers of docs/architecture.md. A rule lists all of this module that its files may import.
    depguard:
      rules:
        objectid:
          list-mode: strict
          files: ["**/objectid/*.go", "!$test"]
          allow: [$gostd]
        disk:
          list-mode: lax
          files: ["**/internal/extsort/**", "**/internal/storedir/**", "!$test"]
          deny: &module
            - pkg: github.com/dozen/dozen
              desc: this import points up or across the layers; see docs/architecture.md
        values:
          list-mode: lax
          files: ["**/internal/bsonx/**", "**/internal/engine/interrupt/**", "!$test"]
          deny: *module
          allow:
            - github.com/dozen/dozen/objectid
            - github.com/dozen/dozen/internal/bsonx
        language:
          list-mode: lax
          files: ["**/internal/engine/lang/**", "**/internal/engine/index/**", "!$test"]
          deny: *module
          allow:
            - github.com/dozen/dozen/objectid
            - github.com/dozen/dozen/internal/bsonx
            - github.com/dozen/dozen/internal/extsort
            - github.com/dozen/dozen/internal/engine/interrupt
            - github.com/dozen/dozen/internal/engine/lang
        storage:
          list-mode: lax
          files: ["**/internal/engine/storage/**", "!$test"]
          deny: *module
          allow:
            - github.com/dozen/dozen/internal/bsonx
            - github.com/dozen/dozen/internal/extsort
            - github.com/dozen/dozen/internal/storedir
            - github.com/dozen/dozen/internal/engine/collopt
            - github.com/dozen/dozen/internal/engine/index
            - github.com/dozen/dozen/internal/engine/interrupt
            - github.com/dozen/dozen/internal/engine/pagecache
        plan:
          list-mode: lax
          files: ["**/internal/engine/plan/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/engine/lang/aggregate, desc: the planner knows no pipelines}
            - {pkg: github.com/dozen/dozen/internal/engine/command, desc: commands are above the planner}
        below-wire:
          list-mode: lax
          files: ["**/internal/engine/command/**", "**/internal/engine/plan/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/engine/wire, desc: connections are above commands}
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny: *module
          allow:
            - github.com/dozen/dozen/objectid
            - github.com/dozen/dozen/internal/bsonx
            - github.com/dozen/dozen/internal/extsort
            - github.com/dozen/dozen/internal/storedir
            - github.com/dozen/dozen/internal/engine
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/engine, desc: tools reach data through the driver alone}
        tool-libraries:
          list-mode: lax
          files: ["**/internal/tools/lib/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/tools, desc: the commands are above what they share}
          allow: [github.com/dozen/dozen/internal/tools/lib]
        embedding:
          list-mode: lax
          files: ["!**/internal/tools/**", "!**/cmd/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/tools, desc: a program that embeds the store gets no tools}
            - {pkg: github.com/dop251/goja, desc: a program that embeds the store gets no shell}
            - {pkg: github.com/spf13/cobra, desc: a program that embeds the store gets no command line}
        pebble:
          list-mode: lax
          files: ["!**/internal/engine/storage/**", "!$test"]
          deny:
            - {pkg: github.com/cockroachdb/pebble, desc: only storage knows Pebble}
        testkit:
          list-mode: lax
          files: ["!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: github.com/dozen/dozen/internal/testkit, desc: the product imports no test support}
            - {pkg: github.com/dozen/dozen/dozentest, desc: the product imports no test support}
  exclusions:
    rules:
      - path: internal/tools/audit/(personal/|(doubt|hint)_test) # They have words of many languages.
        linters: [misspell]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/dozen/dozen]
