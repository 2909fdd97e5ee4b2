package worker

// reserve returns zeroed memory.
func reserve(bytes int) ([]byte, error) { return make([]byte, bytes), nil }

// limitCPUTime does nothing here: a worker ends when its runner kills it, or its input ends.
func limitCPUTime() error { return nil }
