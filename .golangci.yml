version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|log\.(Print|Fatal).*|os\.Exit)$
          msg: libraries return errors; only the command prints or exits
    depguard:
      rules:
        # Data flows one way, so a package imports only those before it.
        locks:
          files: ["**/lockimpl/**", "**/internal/subprocess/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/containers
            - pkg: github.com/lockbench/lockbench/workloads
            - pkg: github.com/lockbench/lockbench/bench
            - pkg: github.com/lockbench/lockbench/reports
        deployments:
          files: ["**/containers/**", "**/workloads/**", "**/internal/existing/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/bench
            - pkg: github.com/lockbench/lockbench/reports
        runner:
          files: ["**/bench/**", "**/internal/check/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/internal/plan
            - pkg: github.com/lockbench/lockbench/internal/scenario
            - pkg: github.com/lockbench/lockbench/internal/suite
            - pkg: github.com/lockbench/lockbench/internal/summary
            - pkg: github.com/lockbench/lockbench/internal/compare
            - pkg: github.com/lockbench/lockbench/internal/advise
            - pkg: github.com/lockbench/lockbench/reports
            - pkg: github.com/lockbench/lockbench/cmd
        commands:
          files: ["**/internal/plan/**", "**/internal/scenario/**", "**/internal/suite/**", "**/internal/summary/**", "**/internal/compare/**", "**/internal/advise/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/reports
            - pkg: github.com/lockbench/lockbench/cmd
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: (^cmd/|^tools/|^examples/|lockbench-watcher/|_test\.go$)
        linters: [forbidigo]
