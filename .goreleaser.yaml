version: 2
project_name: dozen

builds:
  - main: ./cmd/dozen
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # .ci/release sets this for the platforms that it compiles but cannot run.
    gcflags:
      - '{{ if or (ne .Os .Runtime.Goos) (ne .Arch .Runtime.Goarch) }}{{ envOrDefault "FOREIGN_GCFLAGS" "" }}{{ end }}'
    ldflags: ["-s -w -X github.com/dozen/dozen/internal/engine/command.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, NOTICE, README.md, docs/*, examples/*]

checksum:
  name_template: checksums.txt

changelog:
  use: git
