package panel

// ChatCardPage returns the HTML of the card that an MCP host shows in a chat. The host lets it load
// nothing, so the page contains its script, and the script contains the styles.
func ChatCardPage() string {
	script, _ := static.ReadFile("static/chat-card.gen.js") // the file is embedded
	return `<!doctype html><html lang="en"><meta charset="utf-8">` +
		`<meta name="viewport" content="width=device-width, initial-scale=1"><title>wheelhouse</title>` +
		"<body><script>" + string(script) + "</script></body></html>"
}
