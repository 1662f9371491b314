version: "2"
run:
  build-tags: [testbed, soak, install]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
