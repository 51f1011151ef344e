package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var errLongMessage = errors.New("it wrote a line of more than 16 MiB")

// copyMessages copies a server's JSON-RPC messages, one to a line, and gives all other lines to log.
// The protocol forbids those, but servers and their libraries print to stdout all the same.
func copyMessages(messages, log io.Writer, stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	var indented []byte // a message that is spread over lines
	for lines.Scan() {
		line := lines.Bytes()
		message := messageIn(line)
		switch {
		case message != nil:
		case string(line) == "{":
			indented = []byte("{")
		case indented != nil && len(indented) < sdk.DefaultMaxLineLength:
			if indented = append(indented, line...); string(line) == "}" {
				message, indented = messageIn(indented), nil
			}
		}
		if message == nil {
			_, _ = log.Write(append(bytes.Clone(line), '\n')) // a log that fails loses nothing that is needed
			continue
		}
		indented = nil
		if _, err := messages.Write(append(message, '\n')); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errLongMessage
	}
	return lines.Err()
}

// messageIn returns a copy of the message or the batch in a line, or nil.
func messageIn(line []byte) []byte {
	line = bytes.TrimSpace(line)
	var batch []json.RawMessage
	if bytes.HasPrefix(line, []byte("[")) && json.Unmarshal(line, &batch) == nil {
		for _, part := range batch {
			if _, err := jsonrpc.DecodeMessage(part); err == nil {
				return bytes.Clone(line)
			}
		}
		return nil
	}
	// A print with no line end runs into the next message.
	start := bytes.Index(line, []byte(`{"`))
	if bytes.HasPrefix(line, []byte("{")) {
		start = 0
	} else if start < 0 {
		return nil
	}
	var raw json.RawMessage
	if json.NewDecoder(bytes.NewReader(line[start:])).Decode(&raw) != nil {
		if bytes.HasPrefix(line, []byte(`{"jsonrpc"`)) {
			return bytes.Clone(line) // a damaged answer fails its call at once, which would otherwise wait
		}
		return nil
	}
	message, err := jsonrpc.DecodeMessage(raw)
	if _, isRequest := message.(*jsonrpc.Request); err != nil || isRequest && start > 0 { // a log that quotes ours
		return nil
	}
	return raw
}
