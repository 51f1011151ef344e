package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// long needs more than what is left of a disk's block.
var long = strings.Repeat("a", 100_000)

// smallDisk gives the user a home on a disk of its own, and returns ways to fill that and to make room.
func smallDisk(u *user) (_ *user, fill, free func()) {
	disk := u.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=24m"); err != nil {
		u.Skip("a small disk can't be mounted:", err)
	}
	u.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	filler := filepath.Join(disk, "filler")
	return u.with("USHO_HOME=" + filepath.Join(disk, "home")),
		func() { _ = os.WriteFile(filler, make([]byte, 24<<20), 0o600) }, // it must fail
		func() { _ = os.Remove(filler) }
}

func TestARunWaitsOutAFullDisk(t *testing.T) {
	g := newGate()
	u, fill, free := smallDisk(newUser(t, g.before(echo)))
	run := u.pipe(long, "run", scripted)
	u.reaches(g)
	fill()
	g.open()
	run.await("is full")
	free()
	run.exits(0).prints(long + "\n")
	u.expectRequests(1)
}

func TestAServerOnAFullDiskIsUnhealthy(t *testing.T) {
	u, fill, free := smallDisk(newUser(t, echo))
	server := u.start("serve", "--http", "127.0.0.1:0").await("the web page is ready")
	address := regexp.MustCompile(`http://([^/]+)`).FindStringSubmatch(server.stderr.String())[1]
	u.run("submit", scripted, "--id", "old", "--wait", "Hello")
	fill()
	u.pipe(long, "submit", scripted)
	server.await("is full")
	u.start("health", "--http", address).exits(1).says("full")
	free()
	u.run("submit", scripted, "--wait", "Again").prints("Again\n")
	u.run("health", "--http", address)
	u.run("wait", "old").prints("Hello\n")
}
