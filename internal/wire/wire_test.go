package wire

import (
	"bytes"
	"errors"
	"testing"
)

func TestFrameLayoutNeverChanges(t *testing.T) {
	var stream bytes.Buffer
	conn := New(&stream, &stream, 100)
	err := conn.Send("<", []byte{0, 255})
	if err != nil || stream.String() != "\x00\x00\x00\x04\x00\x00\x00\x02\"<\"\n\x00\xff" {
		t.Fatalf("%q, %v", stream.String(), err)
	}
	var header string
	if data, err := conn.Receive(&header); err != nil || header != "<" || string(data) != "\x00\xff" {
		t.Errorf("%q, %q, %v", header, data, err)
	}
}

func TestLimit(t *testing.T) {
	var stream bytes.Buffer
	conn := New(&stream, &stream, 100)
	if err := conn.Send(0, make([]byte, 100)); !errors.Is(err, ErrTooLarge) || stream.Len() > 0 {
		t.Errorf("sending: %v", err)
	}
	stream.WriteString("\xff\xff\xff\xff\xff\xff\xff\xff")
	if _, err := conn.Receive(new(int)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("receiving: %v", err)
	}
}
