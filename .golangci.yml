version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point down: each package may use only the ones listed for it. See docs/architecture.md.
    depguard:
      rules:
        leaves:
          files: ["**/internal/node/**", "**/internal/version/**", "**/internal/queue/**", "**/internal/wire/**", "**/internal/proc/**", "**/internal/cdp/**", "**/internal/record/**", "!$test"]
          deny: &ours [{ pkg: wheelhouse/, desc: imports must point down }]
        home:
          files: ["**/internal/home/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/node]
          deny: *ours
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/node]
          deny: *ours
        session:
          files: ["**/internal/session/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/node]
          deny: *ours
        files:
          files: ["**/internal/files/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/node]
          deny: *ours
        chromium:
          files: ["**/internal/chromium/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/cdp, wheelhouse/internal/node, wheelhouse/internal/proc]
          deny: *ours
        browser:
          files: ["**/internal/browser/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/cdp, wheelhouse/internal/node, wheelhouse/internal/queue, wheelhouse/internal/record]
          deny: *ours
        kernel:
          files: ["**/internal/kernel/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/kernel, wheelhouse/internal/node, wheelhouse/internal/proc, wheelhouse/internal/wire]
          deny: *ours
        result:
          files: ["**/internal/result/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/kernel$, wheelhouse/internal/node]
          deny: *ours
        sdk:
          files: ["**/internal/sdk/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/files, wheelhouse/internal/kernel$, wheelhouse/internal/node, wheelhouse/internal/queue, wheelhouse/internal/record, wheelhouse/internal/result, wheelhouse/internal/sdk, wheelhouse/internal/session, wheelhouse/internal/version]
          deny: *ours
        runner:
          files: ["**/internal/runner/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/chromium, wheelhouse/internal/files, wheelhouse/internal/home, wheelhouse/internal/kernel$, wheelhouse/internal/node, wheelhouse/internal/queue, wheelhouse/internal/result, wheelhouse/internal/sdk, wheelhouse/internal/session, wheelhouse/internal/version]
          deny: *ours
        broker:
          files: ["**/internal/broker/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/home, wheelhouse/internal/node, wheelhouse/internal/proc, wheelhouse/internal/wire]
          deny: *ours
        mcpserver:
          files: ["**/internal/mcpserver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/node, wheelhouse/internal/queue, wheelhouse/internal/version]
          deny: *ours
        demo:
          files: ["**/internal/demo/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/version]
          deny: *ours
formatters:
  enable: [gofmt]
