package caller

import (
	"context"
	"os"
	"os/user"
)

type personKey struct{}

// WithPerson names whoever a server acts for.
func WithPerson(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, personKey{}, name)
}

// Person is that name, or else this process's user and machine.
func Person(ctx context.Context) string {
	if name, ok := ctx.Value(personKey{}).(string); ok {
		return name
	}
	host, _ := os.Hostname() // the user alone says something
	if u, err := user.Current(); err == nil {
		return u.Username + "@" + host
	}
	return host
}
