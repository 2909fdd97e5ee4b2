// Package jail confines a worker process that is about to run untrusted input: a cell, or a PDF.
//
//	// Open every file that is needed, and then:
//	err := jail.Enter()
package jail
