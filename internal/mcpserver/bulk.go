package mcpserver

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// bulkBytes is the size from which a text or an image bypasses the SDK's encoder, which scans
// each result four times and so takes 5 ms for a screenshot.
const bulkBytes = 16 << 10

// A placeholder is a random JSON string that stands for large content during encoding.
type placeholder struct{ mark, content []byte }

// extractBulk replaces the large content in a result with placeholders.
func extractBulk(result *mcp.CallToolResult) (taken []placeholder) {
	for _, content := range result.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			if text := block.Text; len(text) >= bulkBytes {
				block.Text = rand.Text()
				taken = append(taken, placeholder{quoted(block.Text), quoted(text)})
			}
		case *mcp.ImageContent:
			if data := block.Data; len(data) >= bulkBytes {
				block.Data = []byte(rand.Text())
				taken = append(taken, placeholder{inBase64(block.Data), inBase64(data)})
			}
		}
	}
	return taken
}

// restore replaces the placeholders in an encoded result with their content.
func restore(result []byte, taken []placeholder) []byte {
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
