version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, unconvert]
  exclusions:
    rules:
      - {linters: [forbidigo], path-except: "internal/(fault|span|calendar|partition|graph|state|plan)/"}
      - {linters: [forbidigo], path: _test\.go}
  settings:
    # The core does no I/O and never reads the clock. Its imports are listed below, and these are what they would still allow.
    forbidigo:
      forbid:
        - {pattern: "^time\\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$", msg: the core is given now}
        - {pattern: "^time\\.(Local|LoadLocation|Parse)$", msg: "it reads the host's zones"}
        - {pattern: "^(print|println|fmt\\.(Print|Scan).*|zip\\.OpenReader)$", msg: the core does no I/O}
    errorlint:
      errorf: false # a cause is sometimes told without being wrapped, to keep a secret or an exit code out
      asserts: false
    # Imports point down. ARCHITECTURE.md lists the packages.
    depguard:
      rules:
        core:
          list-mode: strict
          files: ["**/internal/{fault,span,calendar,partition,graph,state,plan}/*.go", "!$test"]
          allow:
            - cmp$
            - errors$
            - fmt$
            - hash/
            - iter$
            - maps$
            - math$
            - math/bits$
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync$
            - time$
            - unicode
            - net/url$ # to unescape
            - archive/zip$ # this and the next two read the zones that are built in
            - embed$
            - io/fs$
            - github.com/partita-dev/partita/internal/fault
            - github.com/partita-dev/partita/internal/span
            - github.com/partita-dev/partita/internal/calendar
            - github.com/partita-dev/partita/internal/partition
            - github.com/partita-dev/partita/internal/graph
            - github.com/partita-dev/partita/internal/state
        below-build:
          files:
            - "**/internal/{gate,check,environment,project,fingerprint,store,ledger,job,layout,reader,tabular,duck,adbc,sqlscan,yamldoc,proc,scratch,secret,lazy}/*.go"
            - "**/internal/store/**"
            - "!$test"
          deny:
            - {pkg: github.com/partita-dev/partita/internal/build, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/cluster, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/dbt, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/optimus, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/scaffold, desc: imports point down}
        below-project:
          files: ["**/internal/store/**", "!**/internal/store/{memory,storetest}/*.go", "!$test"]
          deny:
            - {pkg: github.com/partita-dev/partita/internal/project, desc: project reads the kinds of store}
            - {pkg: github.com/partita-dev/partita/internal/ledger, desc: a store keeps no records}
        store:
          files: ["**/internal/store/*.go", "!$test"]
          deny:
            - {pkg: github.com/partita-dev/partita/internal/store/, desc: "the kinds import store, never the reverse"}
        one-door:
          files: ["**/internal/cli/*.go", "**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/partita-dev/partita/internal/ledger, desc: ask the engine}
            - {pkg: github.com/partita-dev/partita/internal/job, desc: ask the engine}
        below-engine:
          files: ["**/internal/**/*.go", "!**/internal/{cli,engine}/*.go", "!**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/partita-dev/partita/internal/engine, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/server, desc: imports point down}
            - {pkg: github.com/partita-dev/partita/internal/cli, desc: imports point down}
formatters:
  enable: [gofmt]
