package jail

import (
	"os"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

// Enter leaves the process only what the Go runtime needs to compute and to use
// its open pipes: it can open no file or socket, start no program and signal
// no other process. The filter covers every thread and cannot be lifted.
func Enter() error {
	allowed := []string{
		"read", "write", "close", "exit", "exit_group", "restart_syscall",
		"mmap", "munmap", "mremap", "mprotect", "madvise", "brk",
		"futex", "sched_yield", "sched_getaffinity", "getpid", "gettid", "set_robust_list", "rseq",
		"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack",
		"nanosleep", "clock_nanosleep", "clock_gettime", "gettimeofday", "getrandom",
		"epoll_create1", "epoll_ctl", "epoll_pwait", "eventfd2",
	}
	firstArgument := func(name string, test seccomp.Operation, value uint64) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{
			Name:       name,
			Conditions: seccomp.ArgumentConditions{{Operation: test, Value: value}},
		}
	}
	return seccomp.LoadFilter(seccomp.Filter{
		NoNewPrivs: true,
		Flag:       seccomp.FilterFlagTSync,
		Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionErrno,
			Syscalls: []seccomp.SyscallGroup{
				// A filter cannot read clone3's flags. ENOSYS makes a C library fall back to clone.
				{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
				{Action: seccomp.ActionAllow, Names: allowed, NamesWithCondtions: []seccomp.NameWithConditions{
					firstArgument("clone", seccomp.BitsSet, unix.CLONE_THREAD),
					firstArgument("tgkill", seccomp.Equal, uint64(os.Getpid())),
				}},
			},
		},
	})
}
