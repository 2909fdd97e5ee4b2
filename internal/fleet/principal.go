package fleet

import (
	"context"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet/state"
)

// A Principal is an authenticated agent or person: what one token may do on this server, until the
// token is revoked. Server.Admit returns it.
type Principal struct {
	*activeToken
	server *Server
}

// Offer says which tools the account's new sessions have.
func (p *Principal) Offer() api.Offer {
	account, _ := p.state.AccountByID(p.ID)
	return p.server.runners.offer(p.server.runners.usableBy(account))
}

// OnCancel runs cancel when the same token calls Cancel with the same key at any server, until
// stop is called.
func (p *Principal) OnCancel(key string, cancel func()) (stop func()) {
	return p.server.bus.OnCancel(state.Hash(p.hash+key), cancel)
}

// Cancel cancels the calls that this token registered with OnCancel under that key.
func (p *Principal) Cancel(key string) error {
	if err := p.server.bus.Cancel(state.Hash(p.hash + key)); err != nil {
		return api.Errorf(api.ServerUnavailable,
			"the call was not cancelled, because the server cannot reach NATS (%v). Try again", err)
	}
	return nil
}

// MaxFileBytes returns the size limit of one attachment.
func (p *Principal) MaxFileBytes() int64 { return p.server.attachments.maxFileBytes }

// Upload stores a new attachment. Its name is made safe for use as a file name.
func (p *Principal) Upload(ctx context.Context, name string, data []byte) (state.File, error) {
	name = files.SafeName(strings.ToValidUTF8(name, "_"))
	attachment := api.NewAttachment(name, files.TypeOf(name), data)
	return p.server.attachments.save(ctx, p.activeToken, keyOf(attachment.FileID), attachment)
}

// Attachments lists the account's attachments, newest first.
func (p *Principal) Attachments() []state.File { return p.server.attachments.list(p.ID) }

// AttachmentSize returns an attachment's size in bytes.
func (p *Principal) AttachmentSize(ctx context.Context, fileID string) (int64, error) {
	row, err := p.server.attachments.find(ctx, p.ID, fileID)
	return row.Value.Size, err
}

// Download returns an attachment with its bytes.
func (p *Principal) Download(ctx context.Context, fileID string) (api.Attachment, error) {
	return p.server.attachments.load(ctx, p.ID, fileID)
}

// Delete deletes an attachment.
func (p *Principal) Delete(ctx context.Context, fileID string) error {
	return p.server.attachments.delete(ctx, p.ID, fileID)
}

// ReserveFileMemory reserves server memory for that many bytes of the account's files, until
// release is called. It fails if the account or the server already holds too much.
func (p *Principal) ReserveFileMemory(bytes int64) (release func(), _ error) {
	return p.server.attachments.reserveMemory(p.ID, bytes)
}
