# The everyday tasks. CONTRIBUTING.md says what each needs.
SHELL := bash

.PHONY: quick test format lint peers ci

quick:
	go test -short ./...

test:
	go test ./...

format:
	. .ci/peers && golangci-lint fmt

lint:
	. .ci/peers && golangci-lint run

peers:
	. .ci/peers && .ci/peer-tests

ci:
	.ci/run
