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
        protocol:
          files: ["**/internal/**", "!**/internal/cdp/**", "!**/internal/browser/cdpdriver/**", "!**/internal/chromium/**", "!**/internal/extension/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: github.com/chromedp/cdproto, desc: only the driver and what is below it know the DevTools protocol }]
        leaves:
          files: ["**/internal/api/**", "**/internal/atomicfile/**", "**/internal/cgroup/**", "**/internal/diskusage/**", "**/internal/imagediff/**", "**/internal/jail/**", "**/internal/jscode/**", "**/internal/memory/**", "**/internal/policy/**", "**/internal/proc/**", "**/internal/queue/**", "**/internal/task/**", "**/internal/textutil/**", "**/internal/version/**", "**/internal/wire/**", "!$test"]
          deny: &ours [{ pkg: wheelhouse/, desc: this layer may not use that package. See docs/architecture.md }]
        cdp:
          files: ["**/internal/cdp/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/task, wheelhouse/internal/textutil]
          deny: *ours
        home:
          files: ["**/internal/home/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        devices:
          files: ["**/internal/devices/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        har:
          files: ["**/internal/har/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/textutil, wheelhouse/internal/version]
          deny: *ours
        secrets:
          files: ["**/internal/secrets/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile, wheelhouse/internal/proc, wheelhouse/internal/task, wheelhouse/internal/textutil]
          deny: *ours
        approval:
          files: ["**/internal/approval/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/textutil]
          deny: *ours
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/secrets, wheelhouse/internal/tools/catalog]
          deny: *ours
        setup:
          files: ["**/internal/setup/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile]
          deny: *ours
        control:
          files: ["**/internal/control/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue]
          deny: *ours
        files:
          files: ["**/internal/files/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api]
          deny: *ours
        chromium:
          files: ["**/internal/chromium/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/cdp, wheelhouse/internal/proc, wheelhouse/internal/task]
          deny: *ours
        egress:
          files: ["**/internal/egress/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/task]
          deny: *ours
        profile:
          files: ["**/internal/profile/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile, wheelhouse/internal/proc]
          deny: *ours
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/queue, wheelhouse/internal/textutil]
          deny: *ours
        install:
          files: ["**/internal/install/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/task]
          deny: *ours
        page-script:
          files: ["**/internal/browser/injected/**", "**/internal/browser/outline/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser/selector]
          deny: *ours
        driver:
          files: ["**/internal/browser/driver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser/injected, wheelhouse/internal/egress]
          deny: *ours
        cdpdriver:
          files: ["**/internal/browser/cdpdriver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser/driver, wheelhouse/internal/browser/injected, wheelhouse/internal/cdp, wheelhouse/internal/egress, wheelhouse/internal/queue, wheelhouse/internal/task, wheelhouse/internal/textutil]
          deny: *ours
        fakedriver:
          files: ["**/internal/browser/fakedriver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser/driver, wheelhouse/internal/browser/injected, wheelhouse/internal/task]
          deny: *ours
        selector:
          files: ["**/internal/browser/selector/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/jscode]
          deny: *ours
        browser-parts:
          files: ["**/internal/browser/perfreport/**", "**/internal/browser/webclient/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/browser/driver, wheelhouse/internal/textutil]
          deny: *ours
        browser:
          files: ["**/internal/browser/*.go", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser/driver, wheelhouse/internal/browser/injected, wheelhouse/internal/browser/outline, wheelhouse/internal/browser/perfreport, wheelhouse/internal/browser/selector, wheelhouse/internal/browser/webclient, wheelhouse/internal/egress, wheelhouse/internal/har, wheelhouse/internal/queue, wheelhouse/internal/secrets, wheelhouse/internal/task, wheelhouse/internal/textutil]
          deny: *ours
        guest:
          files: ["**/internal/guest/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/guest, wheelhouse/internal/proc, wheelhouse/internal/wire]
          deny: *ours
        desktop:
          files: ["**/internal/desktop/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/cgroup, wheelhouse/internal/desktop, wheelhouse/internal/diskusage, wheelhouse/internal/egress, wheelhouse/internal/guest/link, wheelhouse/internal/home, wheelhouse/internal/proc, wheelhouse/internal/queue, wheelhouse/internal/secrets, wheelhouse/internal/task]
          deny: *ours
        extension:
          files: ["**/internal/extension/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/cdp, wheelhouse/internal/task]
          deny: *ours
        jsvm:
          files: ["**/internal/jsvm/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/jail, wheelhouse/internal/jsvm, wheelhouse/internal/memory, wheelhouse/internal/proc, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/wire]
          deny: *ours
        pdf:
          files: ["**/internal/pdf/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/jail, wheelhouse/internal/pdf$, wheelhouse/internal/proc, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/wire]
          deny: *ours
        result:
          files: ["**/internal/result/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/jsvm$]
          deny: *ours
        logins:
          files: ["**/internal/logins/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser$, wheelhouse/internal/browser/driver, wheelhouse/internal/textutil]
          deny: *ours
        browserpool:
          files: ["**/internal/browserpool/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser$, wheelhouse/internal/browser/cdpdriver, wheelhouse/internal/browser/driver, wheelhouse/internal/cdp, wheelhouse/internal/cgroup, wheelhouse/internal/chromium, wheelhouse/internal/egress, wheelhouse/internal/extension, wheelhouse/internal/files, wheelhouse/internal/guest/x11, wheelhouse/internal/install, wheelhouse/internal/logins, wheelhouse/internal/proc, wheelhouse/internal/profile, wheelhouse/internal/queue, wheelhouse/internal/secrets, wheelhouse/internal/task]
          deny: *ours
        command:
          files: ["**/internal/command/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser$, wheelhouse/internal/browser/driver, wheelhouse/internal/browser/injected, wheelhouse/internal/browser/selector, wheelhouse/internal/control, wheelhouse/internal/desktop$, wheelhouse/internal/devices, wheelhouse/internal/files, wheelhouse/internal/policy, wheelhouse/internal/queue, wheelhouse/internal/secrets]
          deny: *ours
        export:
          files: ["**/internal/trace/export/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/jscode, wheelhouse/internal/textutil]
          deny: *ours
        trace:
          files: ["**/internal/trace/*.go", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser$, wheelhouse/internal/browser/selector, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/desktop$, wheelhouse/internal/jscode, wheelhouse/internal/secrets, wheelhouse/internal/store, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/trace/export]
          deny: *ours
        video:
          files: ["**/internal/video/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser$, wheelhouse/internal/browser/selector, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/task]
          deny: *ours
        jsapi:
          files: ["**/internal/jsapi/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser$, wheelhouse/internal/browser/driver, wheelhouse/internal/browser/selector, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/desktop/a11y, wheelhouse/internal/files, wheelhouse/internal/har, wheelhouse/internal/imagediff, wheelhouse/internal/jsapi, wheelhouse/internal/jscode, wheelhouse/internal/jsvm$, wheelhouse/internal/pdf$, wheelhouse/internal/policy, wheelhouse/internal/result, wheelhouse/internal/secrets, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/trace$, wheelhouse/internal/version, wheelhouse/internal/video]
          deny: *ours
        tools:
          files: ["**/internal/tools/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser$, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/desktop$, wheelhouse/internal/files, wheelhouse/internal/guest/link, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/tools/catalog]
          deny: *ours
        takeover:
          files: ["**/internal/takeover/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/browser$, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/desktop$, wheelhouse/internal/files, wheelhouse/internal/guest/link, wheelhouse/internal/queue, wheelhouse/internal/tools$]
          deny: *ours
        session:
          files: ["**/internal/session/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browser$, wheelhouse/internal/browser/driver, wheelhouse/internal/browserpool, wheelhouse/internal/command, wheelhouse/internal/control, wheelhouse/internal/desktop, wheelhouse/internal/devices, wheelhouse/internal/egress, wheelhouse/internal/files, wheelhouse/internal/guest/link, wheelhouse/internal/jsapi$, wheelhouse/internal/jsvm$, wheelhouse/internal/memory, wheelhouse/internal/pdf$, wheelhouse/internal/result, wheelhouse/internal/secrets, wheelhouse/internal/store, wheelhouse/internal/takeover, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/tools$, wheelhouse/internal/trace$, wheelhouse/internal/video]
          deny: *ours
        runner:
          files: ["**/internal/runner/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/browserpool, wheelhouse/internal/control, wheelhouse/internal/desktop$, wheelhouse/internal/diskusage, wheelhouse/internal/egress, wheelhouse/internal/extension, wheelhouse/internal/files, wheelhouse/internal/fleet/copysync, wheelhouse/internal/fleet/protocol, wheelhouse/internal/home, wheelhouse/internal/jsvm$, wheelhouse/internal/pdf$, wheelhouse/internal/profile, wheelhouse/internal/queue, wheelhouse/internal/secrets, wheelhouse/internal/session, wheelhouse/internal/store, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/tools$, wheelhouse/internal/version]
          deny: *ours
        rpc:
          files: ["**/internal/rpc/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile, wheelhouse/internal/home, wheelhouse/internal/proc, wheelhouse/internal/queue, wheelhouse/internal/task, wheelhouse/internal/wire]
          deny: *ours
        copysync:
          files: ["**/internal/fleet/copysync/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/atomicfile, wheelhouse/internal/fleet/protocol, wheelhouse/internal/queue, wheelhouse/internal/rpc, wheelhouse/internal/store, wheelhouse/internal/task]
          deny: *ours
        fleet:
          files: ["**/internal/fleet/**", "!**/internal/fleet/copysync/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/approval, wheelhouse/internal/egress, wheelhouse/internal/files, wheelhouse/internal/fleet, wheelhouse/internal/queue, wheelhouse/internal/rpc, wheelhouse/internal/secrets, wheelhouse/internal/sso, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/version]
          deny: *ours
        service:
          files: ["**/internal/service/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/config, wheelhouse/internal/files, wheelhouse/internal/fleet, wheelhouse/internal/httpapi, wheelhouse/internal/mcpserver, wheelhouse/internal/panel, wheelhouse/internal/rpc, wheelhouse/internal/sso, wheelhouse/internal/tools/catalog, wheelhouse/internal/version]
          deny: *ours
        mcpserver:
          files: ["**/internal/mcpserver/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/memory, wheelhouse/internal/queue, wheelhouse/internal/task, wheelhouse/internal/textutil, wheelhouse/internal/tools/catalog, wheelhouse/internal/version]
          deny: *ours
        httpapi:
          files: ["**/internal/httpapi/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/files, wheelhouse/internal/task, wheelhouse/internal/trace/export]
          deny: *ours
        panel:
          files: ["**/internal/panel/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/httpapi, wheelhouse/internal/proc, wheelhouse/internal/sso]
          deny: *ours
        sso:
          files: ["**/internal/sso/**", "!$test"]
          list-mode: lax
          allow: [wheelhouse/internal/api, wheelhouse/internal/textutil]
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
