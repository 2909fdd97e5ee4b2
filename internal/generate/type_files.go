package main

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/cdpdriver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/browser/webclient"
	_ "wheelhouse/internal/command" // This package declares page operations too.
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/mcpserver"
	"wheelhouse/internal/service"
)

// typeFiles lists the TypeScript files that are generated from Go, and what each exports. A file
// also gets every named type that its exports refer to. The paths are relative to this folder.
var typeFiles = map[string][]export{
	"../browser/injected/operations.gen.ts": {
		// These are the operations of the packages that this file imports.
		operations(injected.Declarations()),
		typeOf[injected.NotActionable](),
		typeOf[injected.Report](),
		typeOf[browser.BindingsConfig](),
		typeOf[browser.PageMessage](),
		typeOf[browser.ClockChange](),
		typeOf[browser.ClockState](),
		constant("PAGE_GLOBAL", injected.PageGlobal),
		constant("BINDING_FUNCTION", injected.BindingFunction),
		constant("REPORT_FUNCTION", injected.ReportFunction),
		constant("CANCELLED_RELEASE_TWIST", injected.CancelledReleaseTwist),
		constant("NO_PASTE_TWIST", injected.NoPasteTwist),
		constant("Flag", map[string]outline.Flags{
			"inViewport": outline.InViewport,
			"inDialog":   outline.InDialog,
			"matched":    outline.Matched,
			"pinned":     outline.Pinned,
			"menu":       outline.Menu,
		}),
	},
	"../extension/src/constants.gen.ts": {
		constant("FOREIGN_FRAME_REASON", cdpdriver.ForeignFrameReason),
		constant("PROTOCOL_VERSION", extension.ProtocolVersion),
	},
	"../jsapi/js/types.gen.ts": {
		typeAs[api.Dialog]("DialogData"),
		typeAs[browser.Download]("DownloadData"),
		typeAs[browser.Event]("EventData"),
		typeAs[browser.FrameInfo]("FrameData"),
		typeAs[browser.Message]("MessageData"),
		typeAs[browser.Request]("RequestData"),
		typeAs[browser.Response]("ResponseData"),
		typeAs[browser.APIResponse]("APIResponseData"),
		typeAs[browser.Handle]("HandleData"),
		typeAs[browser.WorkerInfo]("WorkerData"),
		typeOf[browser.AriaNode](),
		typeOf[browser.HandlerSpec](),
		typeOf[browser.Invocation](),
		typeOf[browser.PartitionInfo](),
		typeOf[browser.RequestDetails](),
		typeOf[browser.SocketEvent](),
		typeOf[webclient.Part](),
		typeOf[browser.MouseAction](),
		typeOf[browser.Query](),
		typeOf[browser.SnapshotOptions](),
		typeOf[selector.Step](),
		typeAs[browser.File]("FileData"),
		typeAs[a11y.Reply]("DesktopReply"),
		typeOf[files.Entry](),
		typeOf[jsvm.Failure](),
		typeOf[manifest.Setup](),
		constant("FIND_TIMEOUT_MS", browser.FindTimeoutMs),
		constant("WAIT_TIMEOUT_MS", browser.WaitTimeoutMs),
		constant("MAX_TABLE_ROWS", browser.MaxTableRows),
		constant("Interest", map[string]browser.Interest{
			"ignoring": browser.Ignoring,
			"waiting":  browser.Waiting,
			"handling": browser.Handling,
		}),
	},
	"../panel/ui/types.gen.ts": {
		typeOf[api.ClosedPage](),
		typeOf[api.ApprovalList](),
		typeOf[api.SecretList](),
		typeOf[api.FileList](),
		typeOf[api.StepPage](),
		typeOf[api.Frame](),
		typeOf[api.Listing](),
		typeOf[api.Scene](),
		typeOf[api.StreamUpdate](),
		typeOf[fleet.AccountInfo](),
		typeOf[fleet.AdminTokenInfo](),
		typeOf[fleet.LoginInfo](),
		typeOf[fleet.PlacedItem](),
		typeOf[fleet.PoolInfo](),
		typeAs[state.Event]("AuditEvent"),
		typeOf[service.Caller](),
		typeOf[httpapi.ChatCardRequest](),
		typeOf[httpapi.ChatCardReply](),
		typeOf[mcpserver.CardStart](),
		typeOf[mcpserver.CardRefusal](),
		typeOf[browser.Focus](),
		typeOf[browser.Point](),
	},
}
