package trace

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/jscode"
)

// This file describes each command as a call of Playwright's. A command that has no description here, and
// whose parameters are no Describer, is not recorded as an action.

// A Description is an api.Action before its locators have been made lasting.
type Description struct {
	On, Method string
	Query      *browser.Query
	// Args are values for package jscode. A browser.Query stands for its locator.
	Args []any
	// These are as in api.Action. TabID is needed only if the command has no tab.
	Route, Unrepeatable, TabID string
	IsOptional                 bool
	EventAt                    time.Time

	// Typed is the text that it types. mayBePassword is set if that is known to need hiding.
	Typed         string
	mayBePassword bool
	// Passwords are any others in its arguments.
	Passwords []string

	// isOneKey is set if Typed is the character of one key, and isPoll for one of a wait's many attempts.
	isOneKey, isPoll bool
}

// A Describer is implemented by the parameters of an adapter's own command, which this package does not know.
type Describer interface {
	// Describe returns nil for a command that is no action.
	Describe(*command.Request) *Description
}

func onPage(method string, args ...any) *Description {
	return &Description{On: api.OnPage, Method: method, Args: args}
}

func onElement(q browser.Query, method string, args ...any) *Description {
	return &Description{On: api.OnPage, Query: &q, Method: method, Args: args}
}

func onContext(method string, args ...any) *Description {
	return &Description{On: api.OnContext, Method: method, Args: args}
}

// OnDesktop describes an action on the desktop, which no export repeats.
func OnDesktop(method string, args ...any) *Description {
	return &Description{On: api.OnDesktop, Method: method, Args: args, Unrepeatable: "it was done on the desktop"}
}

func (d *Description) unrepeatable(why string) *Description {
	d.Unrepeatable = why
	return d
}

func describe(r *command.Request) *Description {
	if own, isDescriber := r.Params.(Describer); isDescriber {
		return own.Describe(r)
	}
	for _, describeKind := range []func(*command.Request) *Description{
		describeElementAction, describePageAction, describeContextAction, describeDesktopAction,
	} {
		if d := describeKind(r); d != nil {
			return d
		}
	}
	return nil
}

// plainElementMethods have no arguments, by the name of their command.
var plainElementMethods = map[string]string{
	"focus": "focus", "blur": "blur", "selectText": "selectText", "scrollIntoView": "scrollIntoViewIfNeeded",
}

func describeElementAction(r *command.Request) *Description {
	name := r.Command.Spec().Name
	switch p := r.Params.(type) {
	case command.QueryParams:
		if method := plainElementMethods[name]; method != "" {
			return onElement(p.Query, method)
		}
	case command.PointerParams:
		options := pointerOptions(p.Pointer, "position", "force", "trial")
		if name == "click" && p.Pointer.ClickCount == 2 {
			name = "dblclick"
			delete(options, "clickCount")
		}
		return onElement(p.Query, name, options)
	case command.SetCheckedParams:
		if !p.Checked {
			name = "uncheck"
		}
		return onElement(p.Query, name, jscode.Options(p.Pointer, "position", "force", "trial"))
	case command.DragParams:
		options := jscode.Options(p.Start, "force", "trial")
		positions := map[string]any{
			"sourcePosition": p.Start.Position,
			"targetPosition": p.End.Position,
			"steps":          p.End.Steps,
		}
		maps.Copy(options, jscode.Options(positions, "sourcePosition", "targetPosition", "steps"))
		return onElement(p.Query, "dragTo", p.To, options)
	case command.FillParams:
		d := onElement(p.Query, "fill", textOrSecret(r, p.Value, p.Secret))
		d.Typed = p.Value
		return d
	case command.KeysParams:
		method := map[string]string{"type": "pressSequentially", "press": "press"}[p.Action.Kind]
		d := withKeys(r, onElement(p.Query, cmp.Or(method, "pressSequentially")), p.Action)
		// After a tab, the text goes on into another field.
		d.mayBePassword = strings.Contains(d.Typed, "\t") && r.Tab.MayTypePassword(r.Ctx, d.Typed)
		return d
	case command.SelectOptionParams:
		return onElement(p.Query, "selectOption", choicesOf(p.Choices), jscode.Options(p.SelectOptions, "force"))
	case command.WaitForParams:
		return onElement(p.Query, "waitFor", jscode.Object{"state": p.State})
	case command.SetFilesParams:
		return describeUpload(r, p)
	case command.DownloadMediaParams:
		return onElement(p.Query, "downloadMedia").unrepeatable("Playwright has no such method")
	case command.EvaluateParams:
		return describeScript(p)
	}
	return nil
}

func pointerOptions(from browser.PointerOptions, moreKeys ...string) jscode.Object {
	return jscode.Options(from, append(moreKeys, "button", "clickCount", "delay", "modifiers")...)
}

// textOrSecret returns what was typed as an argument. Exported programs define askSecret.
func textOrSecret(r *command.Request, text, secretName string) any {
	if secretName == "" {
		return text
	}
	if asked := r.Secrets.Asked(secretName); asked != nil {
		return jscode.Raw("await " + jscode.Call("askSecret", asked.Reason))
	}
	return jscode.Raw(jscode.Call("secret", secretName))
}

// withSecretCalls returns a context's options, with a call in place of each password that is a secret.
func withSecretCalls(r *command.Request, changes browser.OptionChanges) jscode.Object {
	options, _ := jscode.Plain(changes).(jscode.Object)
	logins, _ := options["httpCredentials"].([]any)
	for _, login := range logins {
		fields, _ := login.(jscode.Object)
		if name, _ := fields["secret"].(string); name != "" {
			fields["password"] = textOrSecret(r, "", name)
			delete(fields, "secret")
		}
	}
	return options
}

func withKeys(r *command.Request, d *Description, action browser.KeyAction) *Description {
	d.Args = []any{textOrSecret(r, action.Text, action.Secret), jscode.Options(action, "delay")}
	d.isOneKey = utf8.RuneCountInString(action.Text) == 1
	if d.isOneKey || action.Kind == "type" || action.Kind == "insert" {
		d.Typed = action.Text
	}
	return d
}

func choicesOf(choices []browser.OptionChoice) any {
	all := []any{}
	for _, choice := range choices {
		if choice.Any != nil {
			all = append(all, *choice.Any)
		} else {
			all = append(all, choice)
		}
	}
	if len(all) == 1 {
		return all[0]
	}
	return all
}

func describeUpload(r *command.Request, p command.SetFilesParams) *Description {
	files := []any{}
	for _, path := range p.Paths {
		files = append(files, path)
	}
	d := onElement(p.Query, "setInputFiles")
	for _, file := range p.Files {
		if p.Paths != nil {
			break
		}
		content := base64.StdEncoding.EncodeToString(file.Data[:min(len(file.Data), maxActionBytes)])
		buffer := jscode.Raw(jscode.Call("Buffer.from", content, "base64"))
		files = append(files, jscode.Object{"name": file.Name, "mimeType": file.MimeType, "buffer": buffer})
		if file.Content != nil {
			d.Unrepeatable = "its file is not in the record"
		}
	}
	d.Args = []any{files}
	switch {
	case p.Drop != nil:
		dropped := jscode.Options(p.Drop, "data")
		dropped["files"] = files
		d.Method, d.Args = "drop", []any{dropped, jscode.Options(p.Drop, "position")}
	case p.Chooser != "":
		d.On, d.Query, d.Method, d.EventAt = api.OnFileChooser, nil, "setFiles", r.Tab.History().ChooserAt
	}
	return d
}

// evaluateOnElement runs a function that is given as text, so that the agent's code runs only in the page.
const evaluateOnElement = jscode.Raw("(element, [source, arg]) => (0, eval)(source)(element, arg)")

func describeScript(p command.EvaluateParams) *Description {
	script := p.Script
	arg := string(script.Arg)
	if arg == `{"$wh":"undefined"}` {
		arg = ""
	}
	d := onPage("evaluate", script.Source)
	if script.IsFunction {
		d.Args = []any{script.Source + "(" + arg + ")"}
	}
	d.isPoll = script.IsPoll
	isInMainFrame := p.Query.Frame == "" && script.Worker == ""
	switch {
	case strings.Contains(arg, `"$wh"`) || script.Subject == "pair" || script.Subject == "" && !isInMainFrame:
		d.Unrepeatable, d.IsOptional = "it uses a handle, a frame or a worker", script.IsPoll
	case script.Subject != "":
		d.Query, d.Args = &p.Query, []any{evaluateOnElement, []any{script.Source, json.RawMessage(cmp.Or(arg, "null"))}}
		if script.Subject == "all" {
			d.Method = "evaluateAll"
		}
	case script.IsPoll:
		d.Method = "waitForFunction"
	case script.KeepsResult:
		d.Method = "evaluateHandle"
	}
	return d
}

var (
	historyMethods  = map[int]string{-1: "goBack", 0: "reload", 1: "goForward"}
	keyboardMethods = map[string]string{"type": "type", "insert": "insertText", "press": "press", "down": "down"}
)

func describePageAction(r *command.Request) *Description {
	switch p := r.Params.(type) {
	case command.GotoParams:
		return describeGoto(r, p)
	case command.HistoryParams:
		return onPage(cmp.Or(historyMethods[p.Delta], "reload"), jscode.Options(p, "waitUntil"))
	case command.SetContentParams:
		return inMainFrameOnly(onPage("setContent", p.HTML), p.Frame)
	case browser.Size:
		return onPage("setViewportSize", p)
	case command.MediaParams:
		return onPage(
			"emulateMedia",
			jscode.Options(p.Changes, "media", "colorScheme", "reducedMotion", "forcedColors", "contrast"),
		)
	case browser.MouseAction:
		return describeMouse(p)
	case browser.KeyAction:
		d := withKeys(r, onPage("keyboard."+cmp.Or(keyboardMethods[p.Kind], "up")), p)
		d.mayBePassword = d.Typed != "" && r.Tab.MayTypePassword(r.Ctx, d.Typed)
		return d
	case command.AnswerDialogParams:
		d := &Description{On: api.OnDialog, Method: "dismiss", EventAt: r.Tab.History().DialogAt}
		if p.Accept {
			d.Method = "accept"
		}
		if p.Accept && p.Text != nil {
			d.Args = []any{*p.Text}
		}
		return d
	case browser.ToolCall:
		var input any
		_ = json.Unmarshal(p.Input, &input) // a call may have no input
		return onPage("callTool", p.Name, input).unrepeatable("it called a tool of the page's own")
	case command.DownloadPathParams:
		return describeDownload(r, p)
	}
	switch r.Command {
	case command.TapAt:
		at := r.Params.(browser.Point)
		return onPage("touchscreen.tap", at.X, at.Y)
	case command.CloseTab, command.AskTabToClose:
		return onPage("close")
	}
	return nil
}

func inMainFrameOnly(d *Description, frame string) *Description {
	if frame != "" {
		d.Unrepeatable = "it was done to a frame"
	}
	return d
}

func describeGoto(r *command.Request, p command.GotoParams) *Description {
	d := inMainFrameOnly(
		onPage("goto", r.Tab.WholeURL(r.Ctx, p.URL), jscode.Options(p, "waitUntil", "referer")),
		p.Frame,
	)
	if address, err := url.Parse(d.Args[0].(string)); err == nil {
		if password, hasPassword := address.User.Password(); hasPassword {
			d.Passwords = []string{password}
		}
	}
	return d
}

func describeMouse(p browser.MouseAction) *Description {
	switch {
	case p.Kind == "wheel":
		return onPage("mouse.wheel", p.Delta.X, p.Delta.Y)
	case p.Kind == "down" || p.Kind == "up":
		return onPage("mouse."+p.Kind, jscode.Options(p, "button", "clickCount"))
	case p.Kind == "drag" || len(p.Path) != 1 || len(p.Modifiers) > 0:
		return onPage("mouse.drag", p.Path).unrepeatable("Playwright has no such method")
	case p.Kind == "move":
		return onPage("mouse.move", p.Path[0].X, p.Path[0].Y, jscode.Options(p, "steps"))
	}
	return onPage("mouse.click", p.Path[0].X, p.Path[0].Y, pointerOptions(p.PointerOptions))
}

func describeDownload(r *command.Request, p command.DownloadPathParams) *Description {
	d := &Description{On: api.OnDownload, Method: "path"}
	if p.SaveAs != "" {
		d.Method, d.Args = "saveAs", []any{p.SaveAs}
	}
	for _, download := range r.Browser.Downloads() {
		if download.ID == p.ID {
			d.TabID, d.EventAt = download.TabID, download.Began
			return d
		}
	}
	return nil
}

// optionSetters are the methods of a context that set one option each.
var optionSetters = map[string]string{
	"offline": "setOffline", "geolocation": "setGeolocation", "extraHTTPHeaders": "setExtraHTTPHeaders",
	"httpCredentials": "setHTTPCredentials",
}

func emulationArgs(options browser.OptionChanges) []string { return []string{jscode.Value(options)} }

func describeContextAction(r *command.Request) *Description {
	switch p := r.Params.(type) {
	case command.NewContextParams:
		options := withSecretCalls(r, p.Options)
		if p.Path != "" {
			options = maps.Collect(maps.All(options))
			options["storageState"] = p.Path
		}
		d := &Description{
			On:        api.OnBrowser,
			Method:    "newContext",
			Args:      []any{options},
			Passwords: passwordsIn(p.Options),
		}
		if p.State != nil {
			d.Unrepeatable = "the record keeps no login"
		}
		return d
	case command.OptionsParams:
		d := onPage("emulate", p.Options)
		options := withSecretCalls(r, p.Options)
		if len(options) > 0 {
			d.Args = []any{options}
		}
		for name, value := range options {
			if r.Command == command.SetContextOptions {
				d = onContext(cmp.Or(optionSetters[name], "setOptions"), jscode.Raw(jscode.Value(value)))
			}
		}
		d.Passwords = passwordsIn(p.Options)
		return d
	case command.StateSource:
		if p.Path == "" {
			return onContext("setStorageState").unrepeatable("the record keeps no login")
		}
		return onContext("setStorageState", p.Path)
	case command.SetCookiesParams:
		return onContext("addCookies").unrepeatable("the record keeps no login")
	case command.CookieFilter:
		d := onContext("clearCookies")
		if p != (command.CookieFilter{}) {
			d.Unrepeatable = "it has a filter"
		}
		return d
	case command.PermissionsParams:
		return onContext("grantPermissions", p.Permissions, jscode.Options(p, "origin"))
	case command.HeadersParams:
		d := onPage("setExtraHTTPHeaders", p.Headers)
		d.Passwords = secretsIn(p.Headers)
		return d
	case browser.ClockChange:
		return describeClock(p)
	case browser.APIRequest:
		options := jscode.Options(p, "method", "headers")
		if len(r.Data) > 0 {
			options["data"] = bytesOf(r.Data)
		}
		d := onContext("request.fetch", p.URL, options)
		d.Passwords = secretsIn(p.Headers)
		if len(p.Parts) > 0 {
			d.Unrepeatable = "its form is not in the record"
		}
		return d
	}
	switch r.Command {
	case command.CloseContext:
		return onContext("close")
	case command.ClearPermissions:
		return onContext("clearPermissions")
	}
	return nil
}

func describeClock(p browser.ClockChange) *Description {
	switch p.Method {
	case "install":
		return onContext("clock.install", jscode.Object{"time": p.Value})
	case "resume":
		return onContext("clock.resume")
	case "fastForward", "pauseAt", "runFor", "setFixedTime", "setSystemTime":
		return onContext("clock."+p.Method, p.Value)
	}
	return nil
}

// secretsIn returns the values of the headers that may hold a login.
func secretsIn(headers any) (secrets []string) {
	byName, _ := jscode.Plain(headers).(jscode.Object)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if value, isText := byName[name].(string); isText && browser.IsSecretHeader(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// passwordsIn returns the passwords in a context's extra headers, and in its httpCredentials, which is one
// login or a list of them.
func passwordsIn(options browser.OptionChanges) (passwords []string) {
	passwords = secretsIn(options["extraHTTPHeaders"])
	logins, isList := jscode.Plain(options["httpCredentials"]).([]any)
	if !isList {
		logins = []any{jscode.Plain(options["httpCredentials"])}
	}
	for _, login := range logins {
		fields, _ := login.(jscode.Object)
		if password, _ := fields["password"].(string); password != "" {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

func describeDesktopAction(r *command.Request) (d *Description) {
	switch p := r.Params.(type) {
	case desktop.Command:
		d = OnDesktop("shell", p.Text)
	case command.CopyParams:
		d = OnDesktop(strings.TrimPrefix(r.Command.Spec().Name, "computer."), p.From, p.To)
	case command.DesktopFileParams:
		if r.Command == command.WriteDesktopFile {
			d = OnDesktop("writeFile", p.Path)
		}
	case json.RawMessage:
		if r.Command.Spec().Name == "computer_action" {
			var typing struct{ Text string }
			_ = json.Unmarshal(p, &typing) // the tool itself says what is wrong
			d = OnDesktop("action", p)
			d.Typed = typing.Text
		}
	}
	return d
}
