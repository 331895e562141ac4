// Package queries serves reads and waits to callers outside the daemon.
package queries

import (
	"context"
	"slices"

	"supercode/bus"
	"supercode/bus/service"
	"supercode/handlers/authority"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// threadPage is how many messages of a thread one reply carries at most.
const threadPage = 2000

// Serve adds the routes that only read the projections.
func Serve(mux *service.Mux, store *projections.Store, cues *service.Cues, listening func(subject string) bool) {
	serve(mux, store, bus.ListApprovals, listApprovals)
	serve(mux, store, bus.ListProblems, func(v *projections.View, caller bus.Caller, _ bus.None) ([]bus.Problem, error) {
		return ownProblems(v, caller, delivery.Problems(v)), nil
	})
	serve(mux, store, bus.ListTrusts, func(v *projections.View, _ bus.Caller, _ bus.None) ([]bus.Trust, error) { return v.Trusts(), nil })
	serve(mux, store, bus.ShowMessage, showMessage)
	serve(mux, store, bus.ShowThread, showThread)
	serve(mux, store, bus.ReadUsage, readUsage)
	service.Handle(mux, bus.AwaitIdle, waiter{store, cues, listening}.awaitIdle)
	service.Handle(mux, bus.AwaitProgress, waiter{store, cues, listening}.await)
}

func serve[Query, Reply any](mux *service.Mux, store *projections.Store, route bus.Route[Query, Reply], answer func(*projections.View, bus.Caller, Query) (Reply, error)) {
	service.Handle(mux, route, func(_ context.Context, caller bus.Caller, query Query) (Reply, error) {
		return projections.Query(store, func(v *projections.View) (Reply, error) { return answer(v, caller, query) })
	})
}

func findPeer(v *projections.View, caller bus.Caller, q bus.Target) (bus.Peer, error) {
	b, err := v.Acting(caller, q.As)
	if q.Name != "" {
		b, err = v.Resolve(q.Name)
	}
	return v.Peer(b), err
}

func showMessage(v *projections.View, caller bus.Caller, q bus.Lookup) (bus.Report, error) {
	m, err := findOwnMail(v, caller, q.ID)
	if err != nil {
		return bus.Report{}, err
	}
	report := delivery.Report(v, m)
	delivery.WithholdReport(v, caller, &report)
	return report, nil
}

func showThread(v *projections.View, caller bus.Caller, q bus.Lookup) (bus.Page, error) {
	m, err := findOwnMail(v, caller, q.ID)
	if err != nil {
		return bus.Page{}, err
	}
	page := v.Page(v.Thread(m.Thread, q.After), threadPage, bus.PageBytes, nil)
	who := authority.Of(v, caller)
	page.Messages = slices.DeleteFunc(page.Messages, func(m bus.Message) bool {
		return authority.May(v, who, authority.ReadMail, authority.Target{Mail: projections.Mail{Message: m}}) != nil
	})
	for i := range page.Messages {
		delivery.Withhold(v, caller, &page.Messages[i])
	}
	return page, nil
}
