package service

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/files"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/httpapi"
)

const (
	attachments = "/api/app/attachments"
	anyBytes    = httpapi.Bytes("*/*")
)

type attachmentList struct {
	Attachments []state.File `json:"attachments"`
}

func (s *service) fileRoutes() []route {
	return []route{
		{
			agentsAndPeople,
			httpapi.Route{
				Method:  "POST",
				Path:    attachments,
				Summary: "Upload an attachment",
				Query:   map[string]string{"name": "the file's name"},
				Body:    anyBytes,
				Reply:   state.File{},
				Handler: withFileMemory(bodySize, upload),
			},
		},
		{
			agentsAndPeople,
			httpapi.Route{
				Method:  "GET",
				Path:    attachments,
				Summary: "List the attachments",
				Reply:   attachmentList{},
				Handler: func(w http.ResponseWriter, r *http.Request) {
					reply(w, attachmentList{principalOf(r).Attachments()}, nil)
				},
			},
		},
		{
			agentsAndPeople,
			httpapi.Route{
				Method:  "GET",
				Path:    attachments + "/{fileId...}",
				Summary: "Download an attachment",
				Reply:   anyBytes,
				Handler: withFileMemory(attachmentSize, download),
			},
		},
		{
			agentsAndPeople,
			httpapi.Route{
				Method:  "DELETE",
				Path:    attachments + "/{fileId...}",
				Summary: "Delete an attachment",
				Reply:   httpapi.Done{},
				Handler: func(w http.ResponseWriter, r *http.Request) {
					reply(
						w,
						httpapi.Done{OK: true},
						principalOf(r).Delete(r.Context(), r.PathValue("fileId")),
					)
				},
			},
		},
		{
			agentsAndPeople,
			httpapi.Route{
				Method:  "GET",
				Path:    httpapi.Session + "/file",
				Summary: "Download a file from an open session's folder",
				Query:   map[string]string{"path": "its path, as a cell's result gave it"},
				Reply:   anyBytes,
				Handler: withFileMemory(maxFileSize, downloadFromSession),
			},
		},
	}
}

// withFileMemory reserves server memory for a file of that size while next handles the request.
func withFileMemory(size func(*http.Request) int64, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		release, err := principalOf(r).ReserveFileMemory(size(r))
		if err != nil {
			httpapi.Fail(w, err)
			return
		}
		defer release()
		next(w, r)
	}
}

func maxFileSize(r *http.Request) int64 { return principalOf(r).MaxFileBytes() }

func bodySize(r *http.Request) int64 {
	if r.ContentLength < 0 {
		return maxFileSize(r)
	}
	return min(r.ContentLength, maxFileSize(r))
}

func attachmentSize(r *http.Request) int64 {
	// Download reports the error.
	size, _ := principalOf(r).AttachmentSize(r.Context(), r.PathValue("fileId"))
	return size
}

func upload(w http.ResponseWriter, r *http.Request) {
	var file state.File
	data, err := httpapi.ReadBytes(w, r, principalOf(r).MaxFileBytes())
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		err = api.Errorf(
			api.InvalidArgument,
			"the body must be the file's own bytes, and not a form. Give its name as ?name=",
		)
	}
	if err == nil {
		file, err = principalOf(r).Upload(r.Context(), cmp.Or(r.URL.Query().Get("name"), "file"), data)
	}
	reply(w, file, err)
}

func download(w http.ResponseWriter, r *http.Request) {
	attachment, err := principalOf(r).Download(r.Context(), r.PathValue("fileId"))
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	sendFile(w, attachment.Name, attachment.Data)
}

func downloadFromSession(w http.ResponseWriter, r *http.Request) {
	wanted := r.URL.Query().Get("path")
	client := principalOf(r).Connect("")
	data, err := api.OperatorOf(
		client,
	).File(
		r.Context(),
		api.Ref{Session: r.PathValue("id")},
		wanted,
		principalOf(r).Person,
	)
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	sendFile(w, files.SafeName(path.Base(wanted)), data)
}

func sendFile(w http.ResponseWriter, name string, data []byte) {
	// The deadline bounds how long a slow reader keeps the file's memory reserved.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	httpapi.SetAttachment(w, name)
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data) // the caller may have gone
}
