package mcpserver

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func TestLargeContentArrivesAsIfTheSDKHadEncodedIt(t *testing.T) {
	text := strings.Repeat("港 \"q\" \\ <b>\n\x00\u2028\xff", bulkBytes)
	result := &api.Result{
		Content: []api.Block{
			{Text: text},
			{Text: "short"},
			{Image: &api.Image{MimeType: "image/png", Data: []byte(text)}},
			{Text: text + "!"},
		},
	}
	plain, _ := json.Marshal(ToMCPResult(result))
	light := ToMCPResult(result)
	taken := extractBulk(light)
	small, _ := json.Marshal(light)
	restored := restore(small, taken)
	var got, want any
	if json.Unmarshal(restored, &got) != nil || json.Unmarshal(plain, &want) != nil ||
		!reflect.DeepEqual(got, want) {
		t.Errorf("got %.300s\nwant %.300s", restored, plain)
	}
	if len(small) > 1000 || bytes.ContainsAny(restored, "\n\u2028") {
		t.Errorf("the SDK got %d bytes, or a line break is left", len(small))
	}
}
