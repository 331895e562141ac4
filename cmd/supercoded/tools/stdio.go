package tools

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus/client"
)

// stdio is the SDK's transport, watched. Mail counts as read only once the
// client has it, and the SDK tells a tool nothing of what became of its result.
type stdio struct {
	mcp.Connection
	transport mcp.Transport

	mu    sync.Mutex
	calls map[jsonrpc.ID]*openCall
}

type openCall struct {
	// tag is what the SDK passes from a request to its tool, which never learns the id.
	tag       *mcp.RequestExtra
	loan      *client.Loan
	cancelled bool
}

func newStdio(in io.ReadCloser, out io.WriteCloser) *stdio {
	return &stdio{transport: &mcp.IOTransport{Reader: in, Writer: out}, calls: map[jsonrpc.ID]*openCall{}}
}

func (s *stdio) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	s.Connection, err = s.transport.Connect(ctx)
	return s, err
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := s.Connection.Read(ctx)
	request, ok := message.(*jsonrpc.Request)
	if err != nil || !ok {
		return message, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request.Method {
	case "tools/call":
		opened := &openCall{tag: &mcp.RequestExtra{}}
		request.Extra, s.calls[request.ID] = opened.tag, opened
	case "notifications/cancelled":
		var params mcp.CancelledParams
		if json.Unmarshal(request.Params, &params) == nil {
			if id, err := jsonrpc.MakeID(params.RequestID); err == nil && s.calls[id] != nil {
				s.calls[id].cancelled = true
			}
		}
	}
	return message, nil
}

func (s *stdio) lend(tag *mcp.RequestExtra, loan *client.Loan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.calls {
		if open.tag == tag {
			open.loan = loan
		}
	}
}

func (s *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return s.Connection.Write(ctx, message)
	}
	s.mu.Lock()
	open := s.calls[response.ID]
	delete(s.calls, response.ID)
	s.mu.Unlock()

	if open == nil {
		return s.Connection.Write(ctx, message)
	}
	if open.loan != nil {
		defer open.loan.Close()
	}
	// The protocol forbids a response to a cancelled call, and the SDK makes one all the same.
	if open.cancelled {
		return nil
	}
	err := s.Connection.Write(ctx, message)
	if err == nil && response.Error == nil && open.loan != nil {
		if err := open.loan.Settle(ctx); err != nil {
			slog.Warn(err.Error())
		}
	}
	return err
}
