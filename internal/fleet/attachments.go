package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet/state"
)

const (
	// maxFiles bounds the number of an account's attachments.
	maxFiles = 1000
	// maxAccountMemory bounds the bytes of one account's files that a server holds in memory at
	// once. A single file may be larger.
	maxAccountMemory = 64 << 20
	// maxTotalMemory is the same bound for all accounts together.
	maxTotalMemory = 4 * maxAccountMemory
)

// An attachmentStore stores accounts' attachments within their quotas, and bounds the memory that
// files take while they pass through this server.
type attachmentStore struct {
	state        *state.State
	maxFileBytes int64
	now          func() time.Time
	reservations *reservations

	mu            sync.Mutex       // guards the two counts of reserved bytes
	accountMemory map[string]int64 // by account ID
	totalMemory   int64
}

func newAttachmentStore(
	records *state.State, reserved *reservations, maxFileBytes int64, now func() time.Time,
) *attachmentStore {
	return &attachmentStore{
		state:         records,
		reservations:  reserved,
		maxFileBytes:  maxFileBytes,
		now:           now,
		accountMemory: map[string]int64{},
	}
}

// keyOf returns the key in a file ID of the form "key/name", or "" if the key is malformed.
func keyOf(fileID string) string {
	key, _, _ := strings.Cut(fileID, "/")
	if key != api.AttachmentKey.FindString(key) {
		return ""
	}
	return key
}

// save stores an attachment for the token's account, and returns its record.
func (s *attachmentStore) save(
	ctx context.Context, token *activeToken, key string, attachment api.Attachment,
) (state.File, error) {
	account, err := token.account()
	if err != nil {
		return state.File{}, err
	}
	if row, exists := s.state.Files.Get(account.ID, key); exists { // a repeated export has already stored it
		return row.Value, nil
	}
	if attachment.Size > s.maxFileBytes {
		return state.File{}, api.Errorf(api.FileLimit,
			"the file is over the server's limit of %d bytes", s.maxFileBytes)
	}
	earlier, release, err := s.reservations.reserve(
		ctx,
		account.ID,
		state.Reservation{File: key, FileBytes: attachment.Size},
	)
	if err != nil {
		return state.File{}, err
	}
	defer release()
	sizes := map[string]int64{}
	for _, reservation := range earlier {
		sizes[reservation.File] = reservation.FileBytes
	}
	delete(sizes, "") // those of sessions
	for storedKey, row := range s.state.Files.In(account.ID) {
		sizes[storedKey] = row.Value.Size
	}
	sizes[key] = attachment.Size
	var total int64
	for _, size := range sizes {
		total += size
	}
	if len(sizes) > maxFiles || total > int64(account.Quota.AttachmentMiB)<<20 {
		return state.File{}, api.Errorf(api.QuotaExceeded,
			"the file was not stored: an account can have %d attachments, and this one %d MiB in all. "+
				"Delete some, or ask the server's admin for more",
			maxFiles, account.Quota.AttachmentMiB)
	}
	file := state.File{Attachment: attachment, CreatedAt: s.now().UnixMilli()}
	err = s.state.SaveFile(ctx, account.ID, key, file)
	file.Data = nil
	return file, err
}

// list returns an account's attachments, newest first.
func (s *attachmentStore) list(accountID string) []state.File {
	all := []state.File{}
	for _, row := range s.state.Files.In(accountID) {
		all = append(all, row.Value)
	}
	slices.SortFunc(all, func(a, b state.File) int {
		return cmp.Or(cmp.Compare(b.CreatedAt, a.CreatedAt), cmp.Compare(a.FileID, b.FileID))
	})
	return all
}

func (s *attachmentStore) find(
	ctx context.Context, accountID, fileID string,
) (state.Row[state.File], error) {
	key := keyOf(fileID)
	row, found := s.state.Files.Get(accountID, key)
	if !found && key != "" {
		// Another server may have stored the file a moment ago.
		if err := s.state.Sync(ctx); err == nil {
			row, found = s.state.Files.Get(accountID, key)
		}
	}
	if !found {
		return row, api.Errorf(api.NotFound,
			"this account has no attachment %.300q. One is kept for %.0f days",
			fileID, state.FileRetention.Hours()/24)
	}
	return row, nil
}

// load returns an attachment with its bytes.
func (s *attachmentStore) load(ctx context.Context, accountID, fileID string) (api.Attachment, error) {
	row, err := s.find(ctx, accountID, fileID)
	if err == nil {
		row.Value.Data, err = s.state.ReadFile(ctx, accountID, keyOf(fileID))
	}
	return row.Value.Attachment, err
}

func (s *attachmentStore) delete(ctx context.Context, accountID, fileID string) error {
	row, err := s.find(ctx, accountID, fileID)
	if err != nil {
		return err
	}
	return ignoreConflict(s.state.RemoveFile(ctx, accountID, keyOf(fileID), row.Rev))
}

// addToCall loads the attachments whose keys appear in a call's code or arguments, and adds them to
// the call. It reserves memory for them, and for a file that the call may export, until release is
// called.
func (s *attachmentStore) addToCall(
	ctx context.Context, accountID string, call *api.Call,
) (release func(), _ error) {
	var total int64
	var keys []string
	if text := call.Code + " " + string(call.Arguments); strings.Contains(text, "att-") {
		keys = slices.Compact(slices.Sorted(slices.Values(api.AttachmentKey.FindAllString(text, -1))))
	}
	for i, key := range keys {
		row, err := s.find(ctx, accountID, key)
		if err != nil {
			return nil, api.Errorf(api.UploadInvalid, "nothing ran: %v", err)
		}
		total += row.Value.Size
		if total > maxAccountMemory && i > 0 {
			return nil, api.Errorf(api.UploadLimit,
				"nothing ran: the attachments that one call names can have %d MiB in all. Name fewer at once",
				maxAccountMemory>>20)
		}
	}
	if strings.HasSuffix(call.Tool, "_export") {
		total += s.maxFileBytes
	}
	release, err := s.reserveMemory(accountID, total)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		attachment, err := s.load(ctx, accountID, key)
		if err != nil {
			release()
			return nil, err
		}
		call.Fleet.Attachments = append(call.Fleet.Attachments, attachment)
	}
	return release, nil
}

// reserveMemory counts bytes against the memory limits until release is called. A limit applies
// only while something else is reserved under it, so that one large file can always pass.
func (s *attachmentStore) reserveMemory(accountID string, bytes int64) (release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.accountMemory[accountID]
	accountFull := own > 0 && own+bytes > maxAccountMemory
	serverFull := s.totalMemory > 0 && s.totalMemory+bytes > maxTotalMemory
	if bytes > 0 && (accountFull || serverFull) {
		return nil, api.Errorf(api.RunnerBusy,
			"too many bytes of files are on their way through the server, so nothing ran. "+
				"Try again when they have arrived")
	}
	s.addMemoryLocked(accountID, bytes)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.addMemoryLocked(accountID, -bytes)
	}, nil
}

func (s *attachmentStore) addMemoryLocked(accountID string, bytes int64) {
	s.totalMemory += bytes
	s.accountMemory[accountID] += bytes
	if s.accountMemory[accountID] == 0 {
		delete(s.accountMemory, accountID)
	}
}

// saveExports stores the files that a call exported, and removes their bytes from its result. It
// runs before the caller sees the result, so that every file ID in the result can be downloaded.
func (s *attachmentStore) saveExports(
	ctx context.Context, token *activeToken, result *api.Result,
) error {
	for _, exported := range result.Attachments {
		// Only the key is taken from the runner as it is. The rest is sanitized or computed again.
		key := keyOf(exported.FileID)
		name := files.SafeName(exported.Name)
		attachment := api.NewAttachment(name, files.TypeOf(name), exported.Data)
		attachment.FileID = key + "/" + name
		if key == "" || attachment.SHA256 != exported.SHA256 {
			return api.Errorf(api.FileInvalid,
				"the file did not arrive as its runner described it, and was not stored. Export it again")
		}
		_, err := s.save(ctx, token, key, attachment)
		if api.HasCode(err, api.ServerUnavailable) {
			return api.Errorf(api.FileInvalid,
				"the server could not store the file. Export it again, with a new operation id if this had one")
		}
		if err != nil {
			return err
		}
	}
	result.Attachments = nil
	return nil
}
