package result

import (
	"fmt"
	"strings"
	"testing"
)

func TestNoticesOverTheLimitAreMentionedOnce(t *testing.T) {
	var draft Draft
	for i := range maxNotices + 3 {
		draft.Notice(fmt.Sprint("Notice ", i))
	}
	content := draft.Finish(t.Context(), nil, Options{}).Content
	lines := strings.Split(content[len(content)-1].Text, "\n")
	if len(lines) != maxNotices+1 || lines[maxNotices] != moreNotices {
		t.Errorf("got %q", lines)
	}
}
