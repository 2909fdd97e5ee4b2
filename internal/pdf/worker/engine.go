package worker

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"wheelhouse/internal/proc"
)

// A heap is PDFium's linear memory. It never moves, and grows only up to its capacity.
type heap struct {
	reserved []byte
	// refused is set once PDFium has asked for more than that.
	refused bool
}

func newHeap(limit uint64) (*heap, error) {
	reserved, err := reserve(int(limit))
	return &heap{reserved: reserved}, err
}

// Reallocate implements experimental.LinearMemory.
func (h *heap) Reallocate(size uint64) []byte {
	if size > uint64(len(h.reserved)) {
		h.refused = true
		return nil
	}
	return h.reserved[:size]
}

// Free implements experimental.LinearMemory. The memory goes with the process.
func (*heap) Free() {}

// startPDFium returns an instance of PDFium. Compiling it takes seconds, so the machine code is
// kept in cacheDir. A cache that is damaged or cannot be written costs only that time.
func startPDFium(cacheDir string, memory *heap) (pdfium.Pdfium, error) {
	allocate := func(_, _ uint64) experimental.LinearMemory { return memory }
	ctx := experimental.WithMemoryAllocator(
		context.Background(), experimental.MemoryAllocatorFunc(allocate),
	)
	ctx = experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0))
	pool, err := compileCached(ctx, cacheDir)
	if err != nil {
		pool, err = compile(ctx, wazero.NewCompilationCache())
	}
	if err != nil {
		return nil, err
	}
	return pool.GetInstanceWithContext(ctx)
}

func compileCached(ctx context.Context, cacheDir string) (pdfium.Pool, error) {
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, err
	}
	// The lock makes a second worker wait for the first one's code, and not compile its own.
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock, err := proc.Lock(waiting, filepath.Join(cacheDir, "lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	codeDir := filepath.Join(cacheDir, "code")
	cache, err := wazero.NewCompilationCacheWithDir(codeDir)
	var pool pdfium.Pool
	if err == nil {
		pool, err = compile(ctx, cache)
	}
	if err != nil {
		_ = os.RemoveAll(codeDir) // so that the next worker can fill it again
		return nil, err
	}
	removeAllButNewest(codeDir)
	return pool, nil
}

func compile(ctx context.Context, cache wazero.CompilationCache) (pdfium.Pool, error) {
	// The module implements setjmp and longjmp with WebAssembly exceptions.
	features := api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling
	return webassembly.Init(webassembly.Config{
		Context:       ctx,
		MaxTotal:      1,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCoreFeatures(features).WithCompilationCache(cache),
		FSConfig:      wazero.NewFSConfig(), // with none, go-pdfium would mount the host's root
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}

// removeAllButNewest removes the code that other versions of wheelhouse compiled.
func removeAllButNewest(dir string) {
	type cached struct {
		path    string
		written time.Time
	}
	var all []cached
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error { // it never fails
		if info != nil && info.Mode().IsRegular() {
			all = append(all, cached{path, info.ModTime()})
		}
		return nil
	})
	slices.SortFunc(all, func(a, b cached) int { return b.written.Compare(a.written) })
	for _, old := range all[min(1, len(all)):] {
		_ = os.Remove(old.path) // it only takes room
	}
}
