package mcpserver

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// bulkBytes is the size from which a text or an image goes around the SDK's encoder. That scans
// each result four times, which takes 5 ms for a screenshot.
const bulkBytes = 16 << 10

// A standIn is a random JSON string that holds the place of large content.
type standIn struct{ mark, content []byte }

// lighten takes the large content out of a result.
func lighten(result *mcp.CallToolResult) (taken []standIn) {
	for _, content := range result.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			if text := block.Text; len(text) >= bulkBytes {
				block.Text = rand.Text()
				taken = append(taken, standIn{quoted(block.Text), quoted(text)})
			}
		case *mcp.ImageContent:
			if data := block.Data; len(data) >= bulkBytes {
				block.Data = []byte(rand.Text())
				taken = append(taken, standIn{inBase64(block.Data), inBase64(data)})
			}
		}
	}
	return taken
}

// restore puts it back, once the result is JSON.
func restore(result []byte, taken []standIn) []byte {
	for _, s := range taken {
		result = bytes.Replace(result, s.mark, s.content, 1)
	}
	return result
}

func quoted(text string) []byte {
	encoded, _ := jsontext.AppendQuote(nil, text) // it has replaced what is not UTF-8
	// JSON allows these in a string, but some clients split messages at them.
	encoded = bytes.ReplaceAll(encoded, []byte("\u2028"), []byte(`\u2028`))
	return bytes.ReplaceAll(encoded, []byte("\u2029"), []byte(`\u2029`))
}

func inBase64(data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode([]byte{'"'}, data), '"')
}
