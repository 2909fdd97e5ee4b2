//go:build unix

package worker

import "syscall"

// maxCPUSeconds is far more than compiling PDFium and one call's time limit take together.
const maxCPUSeconds = 180

// reserve returns zeroed memory that takes no room until it is used.
func reserve(bytes int) ([]byte, error) {
	return syscall.Mmap(
		-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE,
	)
}

// limitCPUTime ends a worker that spins after its runner was killed. Go cannot preempt compiled
// WebAssembly, so a garbage collection that waits for it can stop the goroutine that watches the
// input.
func limitCPUTime() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_CPU, &limit); err != nil {
		return err
	}
	limit.Max = min(limit.Max, maxCPUSeconds)
	limit.Cur = limit.Max
	return syscall.Setrlimit(syscall.RLIMIT_CPU, &limit)
}
