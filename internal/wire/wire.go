// Package wire frames messages on a byte stream: a JSON header, then raw bytes.
//
//	conn := wire.New(r, w, 1<<20)
//	err := conn.Send(header, data)
//	data, err = conn.Receive(&header)
//
// A frame is two big-endian 32-bit lengths followed by the header and the data. The handshake in
// package rpc must work between any two versions, so this layout must never change.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	json "github.com/go-json-experiment/json/v1" // encoding/json's rules, and several times as fast on long strings
)

// ErrTooLarge reports a frame over the limit. Send writes nothing in that case.
var ErrTooLarge = errors.New("message too large")

const prefixBytes = 8

// A Conn sends and receives frames. Any goroutine may send; one may receive.
type Conn struct {
	r     *bufio.Reader
	limit int

	mu sync.Mutex // guards w
	w  io.Writer
}

// New returns a Conn whose frames are at most limit bytes long.
func New(r io.Reader, w io.Writer, limit int) *Conn {
	return &Conn{r: bufio.NewReader(r), w: w, limit: limit}
}

// Send writes one frame.
func (c *Conn) Send(header any, data []byte) error {
	frame := bytes.NewBuffer(make([]byte, prefixBytes, 512+len(data)))
	encoder := json.NewEncoder(frame)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(header); err != nil {
		return err
	}
	headerBytes := frame.Len() - prefixBytes
	if size := headerBytes + len(data); size > c.limit {
		return c.tooLarge(uint64(size))
	}
	frame.Write(data)
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(headerBytes))
	binary.BigEndian.PutUint32(frame.Bytes()[4:], uint32(len(data)))

	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.w.Write(frame.Bytes())
	return err
}

// Receive reads one frame into header, and returns its data.
func (c *Conn) Receive(header any) ([]byte, error) {
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(c.r, prefix[:]); err != nil {
		return nil, err
	}
	headerBytes := uint64(binary.BigEndian.Uint32(prefix[:]))
	size := headerBytes + uint64(binary.BigEndian.Uint32(prefix[4:]))
	if size > uint64(c.limit) {
		return nil, c.tooLarge(size)
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.r, frame); err != nil {
		return nil, err
	}
	return frame[headerBytes:], json.Unmarshal(frame[:headerBytes], header)
}

func (c *Conn) tooLarge(size uint64) error {
	return fmt.Errorf("%w: %d bytes, over the limit of %d", ErrTooLarge, size, c.limit)
}
