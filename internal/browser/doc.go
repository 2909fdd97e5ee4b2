// Package browser is the page model: one session's tabs, frames and refs, and the actions on them.
//
//	set := browser.NewSet(options)
//	defer set.Close()
//	call := browser.NewCall(ctx, api.ByAgent)
//	tab, err := set.Default(call).NewTab(call)
//	_, err = tab.Goto(call, "example.com", browser.NavigateOptions{})
//	err = tab.Click(call, query, browser.PointerOptions{})
//
// No method waits without a limit, and none reports a success that it did not see. Errors are
// *api.Error, worded for a model.
//
// The package knows no protocol. It reaches a browser through the interfaces of package driver, and
// the DOM through the script of package injected. The types nest:
//
//	Set                         one session's browsers
//	  Context                   its tabs, refs and downloads in one browser
//	    Partition               a group of tabs with its own cookies: Playwright's browser context
//	      Tab                   one page
//	        frame               the main frame, or an iframe
//	          executionContext  a JavaScript context of the frame's document
//
// One mutex for each Context guards everything inside it. The driver's events change that state in
// Tab.handleEvent, and methods wait for it to change with Context.waitUntil. A function whose name
// ends in Locked needs the mutex held. So does every method of a frame.
//
// To see how an action works, start at Tab.attemptPointerAction.
package browser
