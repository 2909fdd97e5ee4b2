package pdf

// The runner sends a worker one Request, followed by the file's bytes outside any frame. The worker
// answers with Replies: Ready, then Opened, then a Page for each page that was asked for. A Fault
// may come in place of any of them, and is the last.

// MaxFrameBytes bounds one Reply with its data, which is a page's text or its PNG.
const MaxFrameBytes = 32 << 20

// A Request is the one job of a worker.
type Request struct {
	// CacheDir is where the worker keeps PDFium's compiled code.
	CacheDir    string
	MemoryBytes uint64
	FileBytes   int64
	Password    string
	// Pages are those to read. Nil means all of them.
	Pages Ranges
	// Render asks for each page as a PNG, and not as text.
	Render bool
}

// A Reply is one message from a worker. Exactly one of its fields is set.
type Reply struct {
	// Ready says that PDFium has started, and has not yet seen the file.
	Ready  bool      `json:",omitempty"`
	Opened *Document `json:",omitempty"`
	Page   *Page     `json:",omitempty"`
	Fault  *Fault    `json:",omitempty"`
}

// A Document is what is known of a PDF once it is open.
type Document struct {
	PageCount int
	// Repaired is set if PDFium had to search the file for its objects.
	Repaired bool
	// XFA is set if the real content is an XFA form, which this build of PDFium cannot lay out.
	XFA         bool
	Attachments int
}

// A Page describes the text or the PNG that comes as its Reply's data.
type Page struct {
	Number int
	Remark Remark `json:",omitempty"`
	// Scale is the PNG's pixels for each point of the page.
	Scale float64 `json:",omitempty"`
	// FontsMissing is set if the PNG may lack letters, since the file does not hold their font.
	FontsMissing bool `json:",omitempty"`
}

// A Remark says why a page's text is not all that the page shows.
type Remark string

// The remarks.
const (
	// Unreadable is for a page that PDFium cannot load.
	Unreadable Remark = "unreadable"
	// Blank is for a page with nothing on it that PDFium can parse.
	Blank Remark = "blank"
	// NoText is for a page that has only images or drawings.
	NoText Remark = "noText"
	// MostlyImage is for a page with a few words beside an image that fills it.
	MostlyImage Remark = "mostlyImage"
	// Unmapped is for a page whose fonts do not say which characters they draw.
	Unmapped Remark = "unmapped"
	// Truncated is for a page of more than MaxPageChars characters.
	Truncated Remark = "truncated"
)

// MaxPageChars bounds the text of one page.
const MaxPageChars = 1_000_000

// A Fault is why a worker stopped early.
type Fault struct {
	Kind   FaultKind
	Detail string `json:",omitempty"`
}

// A FaultKind is a cause that needs its own advice.
type FaultKind string

// The kinds of fault. The runner finds OutOfTime and TooMuchText itself.
const (
	Damaged           FaultKind = "damaged"
	WrongPassword     FaultKind = "password"
	UnknownEncryption FaultKind = "encryption"
	OutOfMemory       FaultKind = "memory"
	OutOfTime         FaultKind = "time"
	TooMuchText       FaultKind = "size"
	Crashed           FaultKind = "crashed"
)
