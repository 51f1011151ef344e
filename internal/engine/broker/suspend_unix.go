//go:build unix

package broker

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// watched are this process's local connections, which must give up hosting before Ctrl-Z stops it.
var watched struct {
	sync.Mutex
	locals map[*local]bool
}

func watchSuspend(l *local) {
	watched.Lock()
	defer watched.Unlock()
	if watched.locals == nil {
		watched.locals = map[*local]bool{}
		// Go can't give SIGTSTP its default action back, so the handler stays for good.
		signals := make(chan os.Signal, 8)
		signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
		go func() {
			for sig := range signals {
				if sig == syscall.SIGTSTP {
					suspend(signals)
				}
			}
		}()
	}
	watched.locals[l] = true
}

func unwatchSuspend(l *local) {
	watched.Lock()
	defer watched.Unlock()
	delete(watched.locals, l)
}

// suspend stops the process until it is continued. Meanwhile it holds every dialer's mutex,
// so that none takes its home straight back.
func suspend(signals <-chan os.Signal) {
	watched.Lock()
	defer watched.Unlock()
	for l := range watched.locals {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stopHosting()
	}
	for len(signals) > 0 {
		if <-signals == syscall.SIGCONT {
			return
		}
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	for sig := range signals {
		if sig == syscall.SIGCONT {
			return
		}
	}
}

// stopped reports whether a process is known to be stopped. Only Linux tells.
func stopped(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return bytes.Contains(status, []byte("State:\tT"))
}
