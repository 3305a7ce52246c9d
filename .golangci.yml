version: "2"

run:
  build-tags: [interop, man]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - errorlint # exit statuses depend on errors.Is seeing through every wrapper
    - lll
    - misspell
    - nolintlint
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions: # messages for a terminal
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer (.*\.Close\(\)|os\.RemoveAll\()'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
