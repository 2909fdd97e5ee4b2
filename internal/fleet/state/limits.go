package state

import (
	"context"
	"fmt"
)

// A streamBudget sizes one stream, for a NATS account with max_bytes_required. Such an account
// refuses a stream that has no size limit, and reserves each limit from its own storage.
type streamBudget struct {
	// maxBytes is the limit in an account that has room for it.
	maxBytes int64
	// percent is the stream's share of a smaller account.
	percent int64
}

var (
	recordsBudget = streamBudget{maxBytes: 512 << 20, percent: 15}
	auditBudget   = streamBudget{maxBytes: 512 << 20, percent: 15}
	filesBudget   = streamBudget{maxBytes: 4 << 30, percent: 60}
	// These two are made with the first pool, from what the others have left.
	copiesBudget   = streamBudget{maxBytes: 4 << 30, percent: 8}
	receiptsBudget = streamBudget{maxBytes: 512 << 20, percent: 2}
)

// maxBytes returns the size limit for a new stream, or zero if the account requires none.
func (s *State) maxBytes(ctx context.Context, budget streamBudget, replicas int) (int64, error) {
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return 0, err
	}
	// An account's limit counts every replica, unless it has a tier for each number of replicas.
	limits := account.Limits
	copies := int64(max(replicas, 1))
	if tier, found := account.Tiers[fmt.Sprint("R", copies)]; found {
		limits = tier.Limits
		copies = 1
	}
	if !limits.MaxBytesRequired {
		return 0, nil
	}
	size := budget.maxBytes
	if limits.MaxStore > 0 {
		size = min(size, limits.MaxStore/copies/100*budget.percent)
	}
	if limits.StoreMaxStreamBytes > 0 {
		size = min(size, limits.StoreMaxStreamBytes)
	}
	return size, nil
}

// fileChunkBytes returns the size of the messages in which an attachment is stored. It is the
// client library's default, unless the server's max_payload is too small for that.
func (s *State) fileChunkBytes() uint32 {
	const defaultChunk, roomForHeaders = 128 << 10, 1 << 10
	return uint32(min(defaultChunk, s.js.Conn().MaxPayload()-roomForHeaders))
}
