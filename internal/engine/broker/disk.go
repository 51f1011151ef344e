package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A server that has met a full disk takes no more writes until it is started again. So its host
// stops it, and starts it once there is room. Meanwhile a reserve is given up, so that rm can run.
const (
	reserveFile = "reserve"
	reserveSize = 1 << 20
	// restartRoom is well above the reserve, so that giving that up does not look like room.
	restartRoom = 4 * reserveSize
	roomEvery   = 500 * time.Millisecond
)

// saysFull reports whether a message is the system's for a full disk or quota. The server passes on only the words.
func saysFull(message string) bool {
	return strings.Contains(message, syscall.ENOSPC.Error()) || strings.Contains(message, syscall.EDQUOT.Error()) ||
		strings.Contains(message, "not enough space on the disk")
}

// keepReserve makes the reserve if there is room for it.
func keepReserve(dir string) {
	path := filepath.Join(dir, reserveFile)
	if _, err := os.Stat(path); err != nil && os.WriteFile(path, make([]byte, reserveSize), 0o600) != nil {
		releaseReserve(dir)
	}
}

func releaseReserve(dir string) { _ = os.Remove(filepath.Join(dir, reserveFile)) }

func hasRoom(dir string) bool {
	f, err := os.CreateTemp(dir, "room")
	if err != nil {
		return false
	}
	defer os.Remove(f.Name()) //nolint:errcheck // it was just made
	_, err = f.Write(make([]byte, restartRoom))
	return errors.Join(err, f.Sync(), f.Close()) == nil
}

// noteFull is for a host that has found the disk full.
func (l *local) noteFull() {
	l.mu.Lock()
	defer l.mu.Unlock()
	releaseReserve(l.dir)
	l.full.Store(true)
	l.stopHosting()
}

// waitsForRoom reports whether the disk is still as full as it was found. The caller holds l.mu.
func (l *local) waitsForRoom() bool {
	if l.full.Load() && time.Since(l.probed) > roomEvery {
		l.probed = time.Now()
		l.full.Store(!hasRoom(l.dir))
	}
	return l.full.Load()
}

func (l *local) fullError() error {
	return fmt.Errorf("the disk that holds %s is full: free some space, or remove old jobs with usho rm", l.cfg.Home)
}

// DiskFull returns an error while the embedded server is stopped for want of space.
func (c *Conn) DiskFull() error {
	if c.local == nil || !c.local.full.Load() {
		return nil
	}
	return c.local.fullError()
}
