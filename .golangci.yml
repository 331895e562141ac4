version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        bus:
          files: ["**/bus/**", "!$test"]
          deny:
            - { pkg: supercode/projections, desc: "imports point from cmd to handlers to projections to bus" }
            - { pkg: supercode/handlers, desc: "imports point from cmd to handlers to projections to bus" }
        vocabulary:
          files: ["**/bus/*.go", "!$test"]
          deny:
            - { pkg: supercode/, desc: "the vocabulary imports nothing of ours" }
        projections:
          files: ["**/projections/**", "!$test"]
          deny:
            - { pkg: supercode/handlers, desc: "imports point from cmd to handlers to projections to bus" }
        handlers:
          files: ["**/handlers/**", "!$test"]
          list-mode: lax
          allow: [supercode/handlers/harness]
          deny:
            - { pkg: supercode/handlers/, desc: "a handler never imports another; publish a command" }
        harness:
          files: ["**/handlers/harness/**", "!$test"]
          deny:
            - { pkg: supercode/projections, desc: "the CLI links the harnesses" }
            - { pkg: supercode/bus/embedded, desc: "the CLI links the harnesses" }
        cli:
          files: ["**/cmd/supercode/**", "!$test"]
          deny:
            - { pkg: supercode/projections, desc: "Pebble would double the CLI's start-up" }
            - { pkg: supercode/bus/embedded, desc: "nats-server would double the CLI's start-up" }
        product:
          files: ["!**/scripts/**", "!$test"]
          deny:
            - { pkg: supercode/scripts, desc: "the lab is not part of the product" }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [supercode]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
