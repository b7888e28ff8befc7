version: "2"

run:
  allow-parallel-runners: true

output:
  show-stats: false

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      locale: UK
      # Names in code are spelt as the protocols and the standard library spell them.
      mode: restricted
      ignore-rules: [authorization, initialize, initialized, unauthorized]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and the Print family
    rules:
      # A method that only satisfies a well-known interface needs no comment.
      - linters: [revive]
        text: 'exported method .*\.(Error|Unwrap|String|Close|Read|Write|MarshalJSON|UnmarshalJSON) should have comment'
