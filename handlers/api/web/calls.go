package web

import (
	"context"
	"encoding/json"

	"supercode/bus"
	"supercode/bus/client"
)

// call serves one kind of request.
type call func(ctx context.Context, body json.RawMessage) (json.RawMessage, error)

// calls is all that the page may ask for. No route here gives out a credential, so nothing outlasts a revoked link.
func calls(o Options) map[string]call {
	history := conversations{o.Turns}
	all := map[string]call{
		"page.markdown":      typed(renderAll),
		"page.output.before": typed(history.before),
		"page.output.after":  typed(history.after),
	}
	forward(all, o.Client, bus.ListPeers)
	forward(all, o.Client, bus.ListProblems)
	forward(all, o.Client, bus.ListApprovals)
	forward(all, o.Client, bus.ReadInbox)
	forward(all, o.Client, bus.ShowMessage)
	forward(all, o.Client, bus.ShowThread)
	forward(all, o.Client, bus.ReadHistory)
	forward(all, o.Client, bus.ReadUsage)

	forward(all, o.Client, bus.AnswerApproval)
	forward(all, o.Client, bus.SubmitInput)
	forward(all, o.Client, bus.SendMessage)
	forward(all, o.Client, bus.AckMessages)
	forward(all, o.Client, bus.RetryMessages)
	forward(all, o.Client, bus.ReleaseMessages)
	forward(all, o.Client, bus.CancelMessages)
	forward(all, o.Client, bus.AbandonTasks)
	forward(all, o.Client, bus.DismissProblems)
	forward(all, o.Client, bus.InterruptAgent)
	forward(all, o.Client, bus.StartRuntime)
	forward(all, o.Client, bus.StopAgent)
	forward(all, o.Client, bus.ResetRuntime)
	forward(all, o.Client, bus.ChangeAgent)
	return all
}

// forward lets the page call a route of the bus, under its subject.
func forward[Request, Reply any](all map[string]call, c *client.Client, route bus.Route[Request, Reply]) {
	all[route.Subject] = typed(func(ctx context.Context, request Request) (Reply, error) {
		return client.Call(ctx, c, route, request)
	})
}

func typed[Request, Reply any](serve func(context.Context, Request) (Reply, error)) call {
	return func(ctx context.Context, body json.RawMessage) (json.RawMessage, error) {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return nil, bus.Errorf(bus.Invalid, "the request cannot be read: %v", err)
		}
		reply, err := serve(ctx, request)
		if err != nil {
			return nil, err
		}
		return bus.Encode(reply)
	}
}
