package service

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestAListenErrorGivesTheAdviceForItsCause(t *testing.T) {
	for cause, advice := range map[syscall.Errno]string{
		syscall.EACCES:        "CAP_NET_BIND_SERVICE",
		syscall.EADDRINUSE:    "Free that port",
		syscall.EADDRNOTAVAIL: "an address of this machine",
	} {
		err := explainListenError(&net.OpError{Op: "listen", Err: os.NewSyscallError("bind", cause)})
		if !strings.Contains(err.Error(), advice) {
			t.Errorf("wanted %q in: %v", advice, err)
		}
	}
}
