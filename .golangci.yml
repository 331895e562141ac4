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
        vocabulary:
          files: ["**/bus/*.go", "!$test"]
          deny:
            - { pkg: supercode/, desc: "the vocabulary imports nothing of ours" }
        bus:
          files: ["**/bus/**", "!$test"]
          deny:
            - { pkg: supercode/projections, desc: &direction "imports point from cmd to handlers to projections to bus" }
            - { pkg: supercode/handlers, desc: *direction }
            - { pkg: supercode/cmd, desc: *direction }
        projections:
          files: ["**/projections/**", "!$test"]
          deny:
            - { pkg: supercode/handlers, desc: *direction }
            - { pkg: supercode/cmd, desc: *direction }
        handlers:
          files: ["**/handlers/**", "!$test"]
          list-mode: lax
          # These are libraries, with no goroutine or route of their own.
          allow:
            - supercode/handlers/authority
            - supercode/handlers/harness
            - supercode/handlers/delivery$
            - supercode/handlers/sessions$
            - supercode/handlers/sessions/account
            - supercode/handlers/sessions/launch
            - supercode/handlers/sessions/keeper
            - supercode/handlers/api/turns
          deny:
            - { pkg: supercode/handlers/, desc: "a handler never imports another; publish a command" }
            - { pkg: supercode/cmd, desc: *direction }
        adapters:
          # The relay is the door to Claude Code alone.
          files: ["!**/handlers/harness/**", "!**/handlers/sessions/relay/**", "!**/scripts/**", "!$test"]
          deny:
            - { pkg: supercode/handlers/harness/acp, desc: &adapter "put what one harness needs in harness.Info or an interface" }
            - { pkg: supercode/handlers/harness/claude, desc: *adapter }
            - { pkg: supercode/handlers/harness/codex, desc: *adapter }
            - { pkg: supercode/handlers/harness/opencode, desc: *adapter }
            - { pkg: supercode/handlers/harness/pi, desc: *adapter }
        light:
          # These are all the packages that the CLI can reach, so the rule holds through any chain of them.
          files: ["**/cmd/supercode/**", "**/handlers/harness/**", "**/handlers/sessions/caller/**", "**/handlers/sessions/launch/**", "**/handlers/sessions/keeper/**", "**/bus/**", "!**/bus/embedded/**", "!$test"]
          list-mode: lax
          allow: [supercode/handlers/harness, supercode/handlers/sessions/caller, supercode/handlers/sessions/launch, supercode/handlers/sessions/keeper]
          deny:
            - { pkg: github.com/nats-io/nats-server, desc: &heavy "the CLI links this package, and that would slow its every start" }
            - { pkg: github.com/cockroachdb/pebble, desc: *heavy }
            - { pkg: charm.land/, desc: *heavy }
            - { pkg: supercode/bus/embedded, desc: *heavy }
            - { pkg: supercode/projections, desc: *heavy }
            - { pkg: supercode/handlers/, desc: *heavy }
            - { pkg: supercode/cmd/supercoded/view, desc: *heavy }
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
