version: "2"
run:
  build-tags: [peers]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, nilerr, nolintlint, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # Messages for a person have nowhere to report a failure. Data goes through a
      # bufio.Writer or another writer whose final error is checked.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/dozen/dozen]
