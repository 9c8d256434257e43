version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - lll
    - misspell
    - nestif
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocognit:
      min-complexity: 20
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [creater] # Kubernetes' name for an interface.
    nestif:
      min-complexity: 4
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: unused-parameter
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
