version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^(os|unix)\.(Getenv|LookupEnv|Environ|Setenv|Unsetenv|Getwd|Chdir)$|^filepath\.Abs$
          msg: a stage is given its process.Env
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - require-error # a test may go on after a failed expectation
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^driver/
      - linters: [forbidigo] # these read the settings, or are the start of a process
        path: _test\.go$|^driver/(testkit|settings)/|/process/env\.go$|/catch/install\.go$|/wrapper/filter\.go$
    presets:
      - std-error-handling # Close, Flush, Remove and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
