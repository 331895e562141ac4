package commands

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/worktree"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// serveSend serves a send to one or to several, and waits for each message that is not yet as far as was asked.
func (w *Writer) serveSend(mux *service.Mux, c *client.Client) {
	service.HandleInOrder(mux, bus.SendMessage, func(ctx context.Context, caller bus.Caller, cmd bus.Send) func() (bus.Progress, error) {
		stored := w.submitSend(ctx, caller, cmd)
		return func() (bus.Progress, error) {
			result, err := stored()
			switch {
			case err != nil || result.settled:
				return result.progress, err
			case len(result.progress.Each) > 0:
				return awaitEach(ctx, c, result, cmd)
			}
			return client.Call(ctx, c, bus.AwaitProgress, bus.Await{ID: result.progress.ID, Until: cmd.Until, Timeout: cmd.Timeout})
		}
	})
}

// awaitEach has the messages of one send share its timeout.
func awaitEach(ctx context.Context, c *client.Client, result sent, cmd bus.Send) (_ bus.Progress, err error) {
	limit := time.Duration(cmd.Timeout)
	if cmd.Until == "" {
		limit = min(cmp.Or(limit, bus.FirstAttemptWait), bus.FirstAttemptWait)
	}
	deadline, each := time.Now().Add(limit), result.progress.Each
	for _, i := range result.unsettled {
		await := bus.Await{ID: each[i].ID, Until: cmd.Until}
		if limit > 0 {
			await.Timeout = bus.Duration(max(time.Until(deadline), time.Nanosecond))
		}
		each[i], err = client.Call(ctx, c, bus.AwaitProgress, await)
		if err != nil {
			return bus.Progress{}, err
		}
	}
	return bus.Together(each), nil
}

// sender gives the decision of a send. Who works in the repository of dir is a matter of files, so that is looked up beforehand.
func (w *Writer) sender(dir string) decider[bus.Send, sent] {
	if dir == "" {
		return send
	}
	members, failed := w.inRepository(dir)
	return func(s situation, cmd bus.Send) (d decision[sent], err error) {
		if failed != nil {
			return d, failed
		}
		return sendAmong(s, cmd, members)
	}
}

// inRepository gives the mailboxes of the rows of `who` that work in the repository of dir, or in a worktree of it.
func (w *Writer) inRepository(dir string) (members []string, _ error) {
	var repo string
	if filepath.IsAbs(dir) {
		repo, _ = worktree.Locate(dir)
	}
	if repo == "" {
		return nil, bus.Errorf(bus.Invalid, "%s is in no git repository, so --repo names nobody; run it in one, or list the recipients", dir)
	}
	peers, err := projections.Look(w.store, func(v *projections.View) []bus.Peer { return v.Peers(false) })
	repos := map[string]string{"": ""}
	for _, p := range peers {
		if p.Machine != "" || p.Harness == "" {
			continue
		}
		if _, known := repos[p.Cwd]; !known {
			repos[p.Cwd], _ = worktree.Locate(p.Cwd)
		}
		if repos[p.Cwd] == repo {
			members = append(members, p.Mailbox)
		}
	}
	return members, err
}

// isSeveral reports whether cmd is for a group or a list. A name that has a comma in it wins over a list.
func isSeveral(s situation, cmd bus.Send) bool {
	if cmd.Workers || cmd.Repo != "" {
		return true
	}
	if !strings.Contains(cmd.To, ",") {
		return false
	}
	to, err := s.Recipient(cmd.To)
	if err != nil || to.Remote == nil {
		return err != nil
	}
	// Any name passes for one on another machine.
	return !slices.ContainsFunc(s.Seen(to.Remote.Machine), func(p bus.Peer) bool { return projections.SameName(p.Name, to.Name()) })
}

// sendSeveral stores a message for each recipient, in one thread, whole or not at all.
func sendSeveral(s situation, from projections.Mailbox, cmd bus.Send, inRepo []string) (d decision[sent], err error) {
	if err := checkSend(cmd); err != nil {
		return d, err
	}
	ids, err := earlierSeveral(s, from, cmd)
	if err == nil && ids == nil {
		ids, d.events, err = postSeveral(s, from, cmd, inRepo)
	}
	d.whole, d.reply = true, func(v *projections.View) (result sent) {
		each := make([]bus.Progress, len(ids))
		for i, id := range ids {
			m, _ := v.Mail(id)
			status := delivery.StatusOf(v, m, cmd.Until)
			each[i] = status.Progress
			if !status.Settled {
				result.unsettled = append(result.unsettled, i)
			}
		}
		result.progress, result.settled = bus.Together(each), len(result.unsettled) == 0
		return result
	}
	return d, err
}

func postSeveral(s situation, from projections.Mailbox, cmd bus.Send, inRepo []string) (ids []string, events []bus.Event, err error) {
	parent, err := parentOf(s, cmd)
	if err != nil {
		return nil, nil, err
	}
	recipients, err := audience(s, from, cmd, inRepo)
	switch {
	case err != nil:
		return nil, nil, err
	case len(recipients) > bus.MaxRecipients:
		return nil, nil, errTooMany(len(recipients))
	case len(recipients)*len(cmd.Body) > bus.MaxSeveralBytes:
		return nil, nil, bus.Errorf(bus.Invalid, "%d copies of this body are over the limit of 32 MiB for one send; put it in a file and send the path", len(recipients))
	}
	first := cmp.Or(cmd.ID, bus.NewMessageID())
	for i, to := range recipients {
		cmd.ID = siblingID(first, i)
		if i > 0 {
			cmd.Key = "" // it names the first, from which the others follow
		}
		if _, taken := s.Mail(cmd.ID); taken || strings.Contains(cmd.Subject, cmd.ID) || strings.Contains(cmd.Body, cmd.ID) {
			return nil, nil, bus.Errorf(bus.Invalid, "the id %s cannot be used for this send; choose another, or none", first)
		}
		event, err := compose(s, from, to, parent, cmd)
		if err != nil {
			return nil, nil, err
		}
		event.Message.Thread = cmp.Or(parent.Thread, first)
		ids, events = append(ids, cmd.ID), append(events, event)
	}
	return ids, events, nil
}

func errTooMany(n int) error {
	return bus.Errorf(bus.Invalid, "%d recipients are over the limit of %d for one send", n, bus.MaxRecipients)
}

// siblingID gives the id of a send's nth message. It follows from the first's, so that a repeat finds them all.
func siblingID(first string, n int) string {
	if n == 0 {
		return first
	}
	return fmt.Sprintf("m-%.12x", sha256.Sum256(fmt.Appendf(nil, "%s %d", first, n)))
}

// earlierSeveral gives the messages of the send that cmd repeats, if it does. A group may have other members by now.
func earlierSeveral(s situation, from projections.Mailbox, cmd bus.Send) (ids []string, _ error) {
	first, found := earlier(s, from, cmd)
	if !found {
		return nil, nil
	}
	var stored []projections.Mail
	for m := first; found; m, found = s.Mail(siblingID(first.ID, len(ids))) {
		ids, stored = append(ids, m.ID), append(stored, m)
	}
	names, _ := splitList(cmd.To)
	unsent := slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(stored, func(m projections.Mail) bool { return sameRecipient(s, m, name) })
	})
	cmd.To = ""
	if unsent || len(names) > 0 && len(names) < len(stored) || !repeats(s, first, from, cmd) {
		return nil, errKeyReused(cmd, first)
	}
	return ids, nil
}

// audience gives each recipient once, in order. A group leaves out the sender.
func audience(s situation, from projections.Mailbox, cmd bus.Send, inRepo []string) (recipients []projections.Mailbox, _ error) {
	switch {
	case cmd.Workers:
		recipients = slices.DeleteFunc(s.Descendants(from.ID), func(b projections.Mailbox) bool { return !s.IsParent(from, b) })
		if len(recipients) == 0 {
			return nil, bus.Errorf(bus.NotFound, "%s has no workers; `supercode agent spawn` makes one", from.Name())
		}
		return recipients, nil
	case cmd.Repo != "":
		for _, id := range inRepo {
			if b, _ := s.Mailbox(id); b.ID != from.ID && !b.Deleted {
				recipients = append(recipients, b)
			}
		}
		if len(recipients) == 0 {
			return nil, bus.Errorf(bus.NotFound, "no other agent or session works in this repository; `supercode who` says where each does")
		}
		return recipients, nil
	}
	names, err := splitList(cmd.To)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, name := range names {
		to, err := s.Recipient(name)
		if err != nil {
			return nil, bus.Errorf(bus.CodeOf(err), "nothing was sent to anybody: %v", err)
		}
		if !listed[to.ID] {
			listed[to.ID], recipients = true, append(recipients, to)
		}
	}
	return recipients, nil
}

func splitList(list string) ([]string, error) {
	// A shell makes `a, b TEXT` a list that ends with a comma, and a text that begins with b.
	if strings.HasSuffix(strings.TrimSpace(list), ",") {
		return nil, bus.Errorf(bus.Invalid, "the list %q ends with a comma; write it without spaces, as a,b,c, or in quotes", bus.Clip(list, bus.MaxSubject))
	}
	if n := strings.Count(list, ",") + 1; n > bus.MaxRecipients {
		return nil, errTooMany(n)
	}
	return slices.DeleteFunc(strings.Split(list, ","), func(name string) bool { return strings.TrimSpace(name) == "" }), nil
}
