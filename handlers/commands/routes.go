package commands

import (
	"context"
	"log/slog"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/handlers/harness"
	"supercode/projections"
)

// Serve adds the writer's routes to mux. findHarness resolves --harness.
func (w *Writer) Serve(mux *service.Mux, c *client.Client, findHarness func(string) (harness.Harness, error)) {
	w.serveSend(mux, c)
	serve(w, mux, bus.RecordMail, file)
	serve(w, mux, bus.AckMessages, ack)
	serve(w, mux, bus.RecordCancel, cancel)
	serve(w, mux, bus.ReleaseMessages, release)
	serve(w, mux, bus.RevokeTrusts, revokeTrusts)
	serve(w, mux, bus.RetryMessages, retry)
	serve(w, mux, bus.AbandonTasks, abandon)
	serve(w, mux, bus.DismissProblems, dismiss)
	serve(w, mux, bus.RecordFetch, fetch)
	serve(w, mux, bus.RecordInput, recordInput)
	serve(w, mux, bus.RecordWithdrawal, withdrawInput)
	service.HandleInOrder(mux, bus.RecordObservations, w.submitObservations)

	serve(w, mux, bus.CreateAgent, agentCreator(findHarness))
	serve(w, mux, bus.RenameAgent, renameAgent)
	serve(w, mux, bus.RecordDelete, deleteAgent)
	serve(w, mux, bus.RecordReset, resetAgent)
	serve(w, mux, bus.NameSession, nameSession)
	w.serveChanges(mux, findHarness)

	serve(w, mux, bus.RecordSession, recordSession)
	serve(w, mux, bus.RecordApproval, recordApproval)

	serve(w, mux, bus.PlanSpawn, spawner{findHarness}.plan)
	service.HandleInOrder(mux, bus.RecordSpawn, func(ctx context.Context, caller bus.Caller, cmd bus.PreparedSpawn) func() (bus.Spawned, error) {
		return submitAsk(ctx, w, caller, spawner{findHarness}.record, cmd)
	})
	serve(w, mux, bus.FindManaged, findManaged)
	serve(w, mux, bus.RecordRecall, recall)
	serve(w, mux, bus.RecordConsent, recordConsent)

	serve(w, mux, bus.RecordHome, recordHome)
	serve(w, mux, bus.RecordOffset, recordOffset)
	serve(w, mux, bus.RecordLaunch, recordLaunch)
	serve(w, mux, bus.AnnounceLaunch, recordLaunch)

	serve(w, mux, bus.RecordLinks, recordLinks)
	serve(w, mux, bus.AllowNames, allowNames)
	serve(w, mux, bus.RecordMachineName, nameMachine)
	serve(w, mux, bus.RecordArrival, recordArrival)
	serve(w, mux, bus.RecordDeparture, recordDeparture)
	serve(w, mux, bus.RecordAudit, recordAudit)

	serve(w, mux, bus.RecordTenant, recordTenant)
	serve(w, mux, bus.RecordTenantAgent, tenantAgentChanger(findHarness))
	serve(w, mux, bus.RecordTenantTurn, recordTenantTurn)

	serve(w, mux, bus.QueueRelaySend, queueRelaySend)
	serve(w, mux, bus.TakeRelaySend, takeRelaySend)
}

func serve[Command, Reply any](w *Writer, mux *service.Mux, route bus.Route[Command, Reply], decide decider[Command, Reply]) {
	service.HandleInOrder(mux, route, func(ctx context.Context, caller bus.Caller, command Command) func() (Reply, error) {
		return submit(ctx, w, caller, decide, command)
	})
}

// Introduce records the machine's name and makes the owner's mailbox, unless the log has them. Run must be running.
func (w *Writer) Introduce(ctx context.Context, host, login string) error {
	_, err := submit(ctx, w, bus.Caller{}, introduce, hostAndLogin{host: host, login: login})()
	return err
}

// Greet records a caller's session if nothing else has, so that it has a mailbox to act for.
func (w *Writer) Greet(ctx context.Context, caller bus.Caller) {
	if caller.Session == nil {
		return
	}
	known, err := projections.Look(w.store, func(v *projections.View) bool { return v.IsPresent(caller) })
	if err == nil && !known {
		_, err = submit(ctx, w, caller, meetCaller, bus.None{})()
	}
	if err != nil {
		slog.Warn("a caller's session was not recorded", "harness", caller.Session.Harness, "error", err)
	}
}
