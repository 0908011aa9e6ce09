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
        lockimpl:
          files: ["**/lockimpl/**", "!$test", "!**/*test/*.go"]
          deny:
            - pkg: github.com/lockbench/lockbench/containers
            - pkg: github.com/lockbench/lockbench/workloads
            - pkg: github.com/lockbench/lockbench/bench
            - pkg: github.com/lockbench/lockbench/reports
        containers:
          files: ["**/containers/**", "**/workloads/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/bench
            - pkg: github.com/lockbench/lockbench/reports
        bench:
          files: ["**/bench/**", "!$test"]
          deny:
            - pkg: github.com/lockbench/lockbench/reports
            - pkg: github.com/lockbench/lockbench/cmd
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: (^cmd/|^tools/|^examples/|lockbench-watcher/|_test\.go$)
        linters: [forbidigo]
