package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet/state"
)

const (
	maxFiles = 1000
	// maxCarried bounds the bytes of an account's files that a server holds at once, unless they are one file.
	maxCarried      = 64 << 20
	maxCarriedByAll = 4 * maxCarried
)

// keyOf returns the key in a fileId, or "".
func keyOf(fileID string) string {
	key, _, _ := strings.Cut(fileID, "/")
	return map[bool]string{true: key}[key == api.AttachmentKey.FindString(key)]
}

// MaxFileBytes bounds an attachment.
func (p *Principal) MaxFileBytes() int64 { return p.server.options.MaxFileBytes }

// Upload stores a new attachment, under a name like the one given.
func (p *Principal) Upload(ctx context.Context, name string, data []byte) (state.File, error) {
	name = files.SafeName(strings.ToValidUTF8(name, "_"))
	attachment := api.NewAttachment(name, files.TypeOf(name), data)
	return p.keep(ctx, keyOf(attachment.FileID), attachment)
}

func (p *Principal) keep(ctx context.Context, key string, attachment api.Attachment) (state.File, error) {
	account, err := p.account()
	if err != nil {
		return state.File{}, err
	}
	ticket := p.server.moving.Join(
		state.Session{Account: p.ID},
	) // so that uploads side by side cannot all have the last of the quota
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return state.File{}, err
	}
	kept, total := p.server.state.Files.In(p.ID), attachment.Size
	for _, row := range kept {
		total += row.Value.Size
	}
	if row, exists := kept[key]; exists { // the repeat of an export
		return row.Value, nil
	}
	if attachment.Size > p.MaxFileBytes() {
		return state.File{}, api.Errorf(
			api.FileLimit,
			"the file is over the server's limit of %d bytes",
			p.MaxFileBytes(),
		)
	}
	if len(kept) >= maxFiles || total > int64(account.Quota.AttachmentMiB)<<20 {
		return state.File{}, api.Errorf(
			api.QuotaExceeded,
			"the file was not stored: an account can have %d attachments, and this one %d MiB in all. "+
				"Delete some, or ask the server's admin for more",
			maxFiles,
			account.Quota.AttachmentMiB,
		)
	}
	file := state.File{Attachment: attachment, CreatedAt: p.server.options.Now().UnixMilli()}
	err = p.server.state.SaveFile(ctx, p.ID, key, file)
	file.Data = nil
	return file, err
}

// Attachments lists the account's, the newest first.
func (p *Principal) Attachments() []state.File {
	all := []state.File{}
	for _, row := range p.server.state.Files.In(p.ID) {
		all = append(all, row.Value)
	}
	slices.SortFunc(all, func(a, b state.File) int {
		return cmp.Or(cmp.Compare(b.CreatedAt, a.CreatedAt), cmp.Compare(a.FileID, b.FileID))
	})
	return all
}

func (p *Principal) find(ctx context.Context, fileID string) (state.Row[state.File], error) {
	row, found := p.server.state.Files.Get(p.ID, keyOf(fileID))
	if !found && keyOf(fileID) != "" && p.server.state.Sync(ctx) == nil { // it may just have come to another server
		row, found = p.server.state.Files.Get(p.ID, keyOf(fileID))
	}
	if !found {
		return row, api.Errorf(
			api.NotFound,
			"this account has no attachment %.300q. One is kept for %.0f days",
			fileID,
			state.FileRetention.Hours()/24,
		)
	}
	return row, nil
}

// Download returns an attachment with its bytes.
func (p *Principal) Download(ctx context.Context, fileID string) (api.Attachment, error) {
	row, err := p.find(ctx, fileID)
	if err == nil {
		row.Value.Data, err = p.server.state.ReadFile(ctx, p.ID, keyOf(fileID))
	}
	return row.Value.Attachment, err
}

// Delete removes an attachment.
func (p *Principal) Delete(ctx context.Context, fileID string) error {
	row, err := p.find(ctx, fileID)
	if err != nil {
		return err
	}
	return ignoreConflict(p.server.state.RemoveFile(ctx, p.ID, keyOf(fileID), row.Rev))
}

// attach adds to a call the attachments whose keys are in its code or arguments, and has room kept for them and for what it may export.
func (p *Principal) attach(ctx context.Context, call *api.Call) (unload func(), err error) {
	var total int64
	var keys []string
	if text := call.Code + " " + string(call.Arguments); strings.Contains(text, "att-") {
		keys = slices.Compact(slices.Sorted(slices.Values(api.AttachmentKey.FindAllString(text, -1))))
	}
	for i, key := range keys {
		row, err := p.find(ctx, key)
		if err != nil {
			return nil, api.Errorf(api.UploadInvalid, "nothing ran: %v", err)
		}
		total += row.Value.Size
		if total > maxCarried && i > 0 {
			return nil, api.Errorf(
				api.UploadLimit,
				"nothing ran: the attachments that one call names can have %d MiB in all. Name fewer at once",
				maxCarried>>20,
			)
		}
	}
	if strings.HasSuffix(call.Tool, "_export") {
		total += p.MaxFileBytes()
	}
	unload, err = p.ReserveFileMemory(total)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		attachment, err := p.Download(ctx, key)
		if err != nil {
			unload()
			return nil, err
		}
		call.Fleet.Attachments = append(call.Fleet.Attachments, attachment)
	}
	return unload, nil
}

// ReserveFileMemory keeps room in the server's memory for that many bytes of the account's files.
func (p *Principal) ReserveFileMemory(bytes int64) (unload func(), _ error) {
	f := p.server
	add := func(bytes int64) {
		for _, key := range []string{"", p.ID} {
			f.carried[key] += bytes
			if f.carried[key] == 0 {
				delete(f.carried, key)
			}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	own, all := f.carried[p.ID], f.carried[""]
	if bytes > 0 && (own > 0 && own+bytes > maxCarried || all > 0 && all+bytes > maxCarriedByAll) {
		return nil, api.Errorf(
			api.RunnerBusy,
			"too many bytes of files are on their way through the server, so nothing ran. "+
				"Try again when they have arrived",
		)
	}
	add(bytes)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		add(-bytes)
	}, nil
}

// AttachmentSize returns an attachment's.
func (p *Principal) AttachmentSize(ctx context.Context, fileID string) (int64, error) {
	row, err := p.find(ctx, fileID)
	return row.Value.Size, err
}

// keepExports stores the files that a call exported, before its result can name them.
func (p *Principal) keepExports(ctx context.Context, result *api.Result) (*api.Result, error) {
	for _, given := range result.Attachments {
		// The runner chose the key, which is all that is taken on trust.
		key, name := keyOf(given.FileID), files.SafeName(given.Name)
		attachment := api.NewAttachment(name, files.TypeOf(name), given.Data)
		attachment.FileID = key + "/" + name
		if key == "" || attachment.SHA256 != given.SHA256 {
			return nil, api.Errorf(
				api.FileInvalid,
				"the file did not arrive as its runner described it, and was not stored. Export it again",
			)
		}
		if _, err := p.keep(ctx, key, attachment); api.HasCode(err, api.ServerUnavailable) {
			return nil, api.Errorf(
				api.FileInvalid,
				"the server could not store the file. Export it again, with a new operation id if this had one",
			)
		} else if err != nil {
			return nil, err
		}
	}
	result.Attachments = nil
	return result, nil
}
