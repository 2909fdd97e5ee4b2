version: "2"
run:
  build-tags: [long, soak]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports point down: each package may use only the ones listed for it. See docs/architecture.md.
    depguard:
      rules:
        templates:
          files: ["**/internal/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: html/template, desc: &methods "it calls methods by name, so the linker keeps them all: 4 MB more in memory" }
            - { pkg: text/template, desc: *methods }
        leaves:
          files: ["**/internal/api/**", "**/internal/version/**", "**/internal/atomicfile/**", "**/internal/queue/**", "**/internal/task/**", "**/internal/wire/**", "**/internal/proc/**", "**/internal/jail/**", "**/internal/video/**", "!$test"]
          deny: &ours [{ pkg: wheelhouse/, desc: imports must point down }]
        cdp:
          files: ["**/internal/cdp/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/task]
          deny: *ours
        home:
          files: ["**/internal/home/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/tools/catalog]
          deny: *ours
        setup:
          files: ["**/internal/setup/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile]
          deny: *ours
        session:
          files: ["**/internal/control/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        files:
          files: ["**/internal/files/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        chromium:
          files: ["**/internal/chromium/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/cdp, wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/task]
          deny: *ours
        egress:
          files: ["**/internal/egress/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/task]
          deny: *ours
        profile:
          files: ["**/internal/profile/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/atomicfile]
          deny: *ours
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        install:
          files: ["**/internal/install/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/task]
          deny: *ours
        browser:
          files: ["**/internal/browser/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/cdp, wheelhouse/internal/egress, wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/video, wheelhouse/internal/task]
          deny: *ours
        guest:
          files: ["**/internal/guest/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/guest, wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/wire]
          deny: *ours
        computer:
          files: ["**/internal/desktop/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/desktop, wheelhouse/internal/egress, wheelhouse/internal/guest/link, wheelhouse/internal/home, wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/queue, wheelhouse/internal/task]
          deny: *ours
        extension:
          files: ["**/internal/extension/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/cdp, wheelhouse/internal/api, wheelhouse/internal/task]
          deny: *ours
        kernel:
          files: ["**/internal/jsvm/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/jail, wheelhouse/internal/jsvm, wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/wire, wheelhouse/internal/task]
          deny: *ours
        pdf:
          files: ["**/internal/pdf/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/jail, wheelhouse/internal/api, wheelhouse/internal/pdf$, wheelhouse/internal/proc, wheelhouse/internal/task, wheelhouse/internal/wire, wheelhouse/internal/textutil]
          deny: *ours
        result:
          files: ["**/internal/result/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/jsvm$, wheelhouse/internal/api]
          deny: *ours
        sdk:
          files: ["**/internal/jsapi/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/desktop, wheelhouse/internal/files, wheelhouse/internal/jsvm$, wheelhouse/internal/api, wheelhouse/internal/pdf$, wheelhouse/internal/queue, wheelhouse/internal/video, wheelhouse/internal/result, wheelhouse/internal/jsapi, wheelhouse/internal/control, wheelhouse/internal/tools, wheelhouse/internal/version, wheelhouse/internal/task]
          deny: *ours
        tools:
          files: ["**/internal/tools/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/desktop, wheelhouse/internal/files, wheelhouse/internal/guest/link, wheelhouse/internal/api, wheelhouse/internal/control, wheelhouse/internal/tools/catalog, wheelhouse/internal/task]
          deny: *ours
        runner:
          files: ["**/internal/runner/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser, wheelhouse/internal/cdp, wheelhouse/internal/chromium, wheelhouse/internal/desktop, wheelhouse/internal/egress, wheelhouse/internal/extension, wheelhouse/internal/files, wheelhouse/internal/guest/link, wheelhouse/internal/guest/x11, wheelhouse/internal/home, wheelhouse/internal/install, wheelhouse/internal/jsvm$, wheelhouse/internal/api, wheelhouse/internal/pdf$, wheelhouse/internal/proc, wheelhouse/internal/profile, wheelhouse/internal/queue, wheelhouse/internal/result, wheelhouse/internal/jsapi, wheelhouse/internal/control, wheelhouse/internal/store, wheelhouse/internal/tools, wheelhouse/internal/version, wheelhouse/internal/task]
          deny: *ours
        broker:
          files: ["**/internal/rpc/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/home, wheelhouse/internal/api, wheelhouse/internal/proc, wheelhouse/internal/wire, wheelhouse/internal/task, wheelhouse/internal/atomicfile, wheelhouse/internal/queue]
          deny: *ours
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/rpc, wheelhouse/internal/egress, wheelhouse/internal/files, wheelhouse/internal/fleet, wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/version, wheelhouse/internal/task, wheelhouse/internal/textutil]
          deny: *ours
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/config, wheelhouse/internal/files, wheelhouse/internal/fleet, wheelhouse/internal/httpapi, wheelhouse/internal/mcpserver, wheelhouse/internal/api, wheelhouse/internal/panel, wheelhouse/internal/tools/catalog, wheelhouse/internal/version]
          deny: *ours
        mcpserver:
          files: ["**/internal/mcpserver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/tools/catalog, wheelhouse/internal/version, wheelhouse/internal/task]
          deny: *ours
        httpapi:
          files: ["**/internal/httpapi/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/task]
          deny: *ours
        panel:
          files: ["**/internal/panel/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/httpapi, wheelhouse/internal/api, wheelhouse/internal/proc]
          deny: *ours
        demo:
          files: ["**/internal/demo/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/panel, wheelhouse/internal/version]
          deny: *ours
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
