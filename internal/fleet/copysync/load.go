package copysync

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
)

// claim makes the runner the holder of an item's copy, loads the copy if it is newer than the
// runner's files, and starts saving. It needs exclusive use of the item.
func (s *Syncer) claim(ctx context.Context, item protocol.Item, forUse bool) (*heldCopy, error) {
	unsaved, _ := s.find(item)
	if err := s.dropIfUnused(item); err != nil {
		return nil, err
	}
	own, isKnown := s.positions.read(item)
	claimCtx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	request := protocol.ClaimRequest{Item: item, Serial: own.Serial, ForUse: forUse}
	claim, err := protocol.AskClaim.Call(claimCtx, s.server, request)
	if err != nil {
		if unsaved != nil {
			unsaved.start(0)
		}
		return nil, err
	}
	c := newHeldCopy(s, item, claim)
	present, err := c.source.Versions()
	if err != nil {
		return nil, errFiles(item, err)
	}

	// An empty copy replaces files only if it is known to come after them. It may also be empty because
	// the runner has just joined its pool, or because the store was restored from a backup.
	comesAfterThem := isKnown && (claim.Move != nil || claim.WasCleared)
	isOlder := own.IsBefore(claim.Position) && (len(claim.Versions) > 0 || comesAfterThem)
	isMissing := len(present) == 0 && len(claim.Versions) > 0 && item.Kind == protocol.Profile
	var warnings []string
	if isOlder || isMissing {
		warnings, err = c.load(ctx, claim)
		if err != nil {
			return nil, err
		}
	}
	if item.Kind == protocol.Profile && (claim.Move != nil || len(warnings) > 0) {
		s.notices.set(item, aboutMove, moveNotice(item, claim.Move, warnings, s.options.Now()))
	}
	if err := s.positions.write(item, c.position); err != nil {
		return nil, errFiles(item, err)
	}
	if claim.Move != nil {
		if _, err := c.send(ctx, protocol.SaveRequest{}); err != nil {
			return nil, err
		}
	}
	users := 0
	if forUse {
		users = 1
	}
	c.start(users)
	return c, nil
}

func errFiles(item protocol.Item, err error) error {
	slog.Warn("files cannot be kept in step with their copy", "item", item.String(), "error", err)
	return api.Errorf(api.StorageInvalid,
		"nothing ran, because the runner cannot read or write the files of %s. Its log tells the admin why", item)
}

// load replaces the runner's files with the copy's parts. It returns a clause for each part that is
// not as the last holder had it.
func (c *heldCopy) load(ctx context.Context, claim protocol.Claim) (warnings []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	done, err := c.syncer.options.Store.beginTransfer(ctx, "")
	if err != nil {
		return nil, err
	}
	defer done()
	parts := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(claim.Versions)) {
		loaded, err := protocol.AskLoad.Call(
			ctx,
			c.syncer.serverFor(name),
			protocol.LoadRequest{Item: c.item, Part: name},
		)
		if err != nil {
			return nil, err
		}
		if loaded.Warning != "" {
			warnings = append(warnings, loaded.Warning)
		}
		if loaded.Data == nil {
			continue
		}
		parts[name], err = decompress(loaded.Data)
		if err != nil {
			return nil, errFiles(c.item, err)
		}
	}
	// Files that are only half replaced must count as older than any copy.
	if err := c.syncer.positions.write(c.item, protocol.Position{Serial: c.position.Serial}); err != nil {
		return nil, errFiles(c.item, err)
	}
	if err := c.source.Replace(parts); err != nil {
		return nil, errFiles(c.item, err)
	}
	// The files are now what the store has, although they may have other versions on this runner.
	present, err := c.source.Versions()
	if err != nil {
		return nil, errFiles(c.item, err)
	}
	for name := range parts {
		if len(warnings) == 0 && present[name] != "" {
			c.saved[name] = present[name]
		}
	}
	return warnings, nil
}

func compress(data []byte) []byte {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid
	_, _ = writer.Write(data)                                     // a buffer takes every write
	writer.Close()
	return compressed.Bytes()
}

func decompress(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, protocol.MaxPartBytes+1))
	if len(data) > protocol.MaxPartBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// moveNotice tells an agent where a profile came from, and what may be missing from it.
func moveNotice(item protocol.Item, move *protocol.Move, warnings []string, now time.Time) string {
	text := fmt.Sprintf("Profile %q was loaded from its copy in the fleet's store.", item.Name)
	if move != nil {
		age := max(0, now.Sub(move.SavedAt)).Round(time.Second)
		text = fmt.Sprintf("Profile %q has moved here from runner %q. Its copy is %s old", item.Name, move.From, age)
		switch {
		case move.Failure != "":
			text += fmt.Sprintf(". Later changes are missing, because they could not be saved: %s.", move.Failure)
		case move.WasOpen:
			text += ". That runner was lost, so its last seconds of cookies, and site storage since the last turn, may be missing."
		case len(warnings) == 0:
			text += ", and has everything."
		default:
			text += "."
		}
	}
	if len(warnings) > 0 {
		text += " Note that " + strings.Join(warnings, ", and that ") + "."
	}
	return text
}
