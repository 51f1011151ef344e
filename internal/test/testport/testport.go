// Package testport finds loopback ports for tests that let a port go, and need it to stay free.
package testport

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

var last atomic.Int32

// Free returns a port below those that the system hands out, so that no connection or listener is given it by chance.
func Free() int {
	last.CompareAndSwap(0, 10_000+rand.Int32N(20_000))
	for {
		port := int(last.Add(1))
		if l, err := net.Listen("tcp", address(port)); err == nil {
			l.Close()
			return port
		}
	}
}

// Address returns a free port as HOST:PORT.
func Address() string { return address(Free()) }

func address(port int) string { return fmt.Sprint("127.0.0.1:", port) }
