package jail

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

// The jail cannot be left, so it is tried in a child.
func TestMain(m *testing.M) {
	if os.Getenv("TRY_JAIL") == "" {
		os.Exit(m.Run())
	}
	parent := os.Getppid()
	fmt.Println(Enter())
	_, openErr := syscall.Open(os.Args[0], syscall.O_RDONLY, 0)
	_, socketErr := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	fmt.Println(
		openErr,
		socketErr,
		syscall.Exec("/bin/true", nil, nil),
		syscall.Kill(parent, 0),
		syscall.Tgkill(parent, parent, 0),
	)
	held := make(chan bool)
	for range 20 { // each of these needs a new thread
		go func() {
			runtime.LockOSThread()
			held <- true
			select {}
		}()
		<-held
	}
	runtime.GC()
	fmt.Println("threads work")
	syscall.Exit(0)
}

func TestTheJailLeavesNothingButComputing(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{"TRY_JAIL=1"}
	output, err := cmd.CombinedOutput()
	no := syscall.EPERM
	if want := "<nil>\n" + fmt.Sprintln(no, no, no, no, no) + "threads work\n"; err != nil ||
		string(output) != want {
		t.Errorf("%v:\n%s", err, output)
	}
}
