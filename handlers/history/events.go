package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/delivery"
	"supercode/projections"
)

// eventReader turns events into entries.
type eventReader struct {
	*selection
	// outputSince is as in scan. What TURNS tells better is taken from the log only before then.
	outputSince time.Time
}

func (r eventReader) entries(record bus.StreamRecord) ([]bus.Entry, error) {
	if !r.mayTell(record.Data) {
		return nil, nil
	}
	var event bus.Event
	if err := json.Unmarshal(record.Data, &event); err != nil {
		return nil, fmt.Errorf("event %d cannot be read: %w", record.Seq, err)
	}
	entries := r.mail(event)
	if r.wantsWork(event.Mailbox) {
		p := r.party(event.Mailbox)
		for _, e := range append(r.work(event), deliveryEntries(event.Delivery)...) {
			e.Agent, e.Mailbox = p.name, p.id
			entries = append(entries, e)
		}
	}
	for i := range entries {
		entries[i].At = event.At
	}
	return entries, nil
}

// mayTell is false of most of the events that give the query nothing, and decodes none.
func (r eventReader) mayTell(data []byte) bool {
	switch kind := peek(data, `"type":"`); string(kind) {
	case "mail.handed", "mail.delivered", "mail.answered", "input.handed", "input.delivered", string(bus.DeliveryChanged):
		if !hasDeliveryEntries(data) {
			return false
		}
	case string(bus.MailStored):
		if r.named != nil && !r.party(string(peek(data, `"mailbox":"`))).wanted && !r.party(string(peek(data, `"from_mailbox":"`))).wanted {
			return false
		}
	}
	return r.pattern.mayMatch(data)
}

// mail gives the entries about a message.
func (r eventReader) mail(event bus.Event) (entries []bus.Entry) {
	var m bus.Message
	switch {
	case event.Message != nil:
		m = *event.Message
	case event.Receipt != nil && receiptKind(*event.Receipt) != "":
		mail, _ := r.view.Mail(event.Receipt.ID)
		m = mail.Message
	case event.Note != nil:
		mail, _ := r.view.Mail(event.Note.Ask)
		m = mail.Message
	}
	// A prompt bears its asker's address, for a reply's sake, but the words are supercode's. Its fate concerns nobody.
	if m.Kind == bus.Prompt {
		m.FromMailbox = projections.SystemMailbox
	}
	if m.ID == "" || m.Kind == bus.Prompt && event.Message == nil || !r.wantsMail(m) {
		return nil
	}
	from, to := r.party(m.FromMailbox), r.party(m.ToMailbox)
	sent := bus.Entry{Agent: from.name, Mailbox: from.id, To: to.name, ID: m.ID}
	if event.Note != nil {
		return []bus.Entry{{Kind: bus.ProgressEntry, Agent: to.name, Mailbox: to.id, To: from.name, ID: m.ID, Text: event.Note.Text}}
	}
	if event.Message != nil {
		m.ToMailbox = to.id
		// Whether the record had the pattern's words would tell of the text.
		if delivery.Withhold(r.view, r.caller, &m) && r.pattern != nil {
			return nil
		}
		e := sent
		e.Kind, e.Text, e.Subject, e.ReplyTo = r.messageKind(m), m.Body, m.Subject, m.InReplyTo
		entries = append(entries, e)
	}
	// A hold that came with its message gets an event of its own too.
	if receipt := event.Receipt; receipt != nil && receiptKind(*receipt) != "" && (event.Message == nil || receipt.State != bus.Held) {
		sent.Kind, sent.Text = receiptKind(*receipt), receipt.Reason
		entries = append(entries, sent)
	}
	return entries
}

func (r eventReader) messageKind(m bus.Message) bus.EntryKind {
	switch {
	case m.Kind == bus.PersonInput:
		return bus.InputEntry
	case m.Kind == bus.Notice || m.Kind == bus.Prompt:
		return bus.NoticeEntry
	case m.Ask:
		return bus.TaskEntry
	case delivery.IsResult(r.view, m):
		return bus.AnswerEntry
	}
	return bus.MailEntry
}

// receiptKind is empty for the steps of a message on its way.
func receiptKind(receipt bus.Receipt) bus.EntryKind {
	switch {
	case receipt.Retried:
		return bus.RetriedEntry
	case receipt.Released:
		return bus.ReleasedEntry
	case receipt.Cancelled:
		return bus.CancelledEntry
	case receipt.State == bus.MailFailed:
		return bus.FailedEntry
	case receipt.State == bus.Held:
		return bus.HeldEntry
	}
	return ""
}

// work gives the entries about the event's own mailbox.
func (r eventReader) work(event bus.Event) []bus.Entry {
	inOutput := !r.outputSince.IsZero() && event.At.After(r.outputSince)
	switch event.Type {
	case bus.TurnOpened:
		return []bus.Entry{{Kind: bus.TurnStartedEntry, ID: event.Turn.ID}}
	case bus.TurnClosed:
		turn := event.Turn
		end := bus.Entry{Kind: bus.TurnEndedEntry, ID: turn.ID, Status: string(turn.Status), Text: turn.Error, Tokens: turn.Tokens, Cost: turn.Cost}
		if turn.Pause != nil { // the pause has an entry, with the reason
			end.Status, end.Text = string(bus.SessionPaused), ""
		}
		if inOutput || strings.TrimSpace(turn.Text) == "" {
			return []bus.Entry{end}
		}
		return []bus.Entry{{Kind: bus.SaidEntry, ID: turn.ID, Text: turn.Text}, end}
	case bus.ApprovalRaised:
		if !inOutput || event.Approval.Consent {
			return []bus.Entry{r.approval(*event.Approval)}
		}
	case bus.ApprovalClosed:
		return []bus.Entry{{Kind: bus.ApprovalClosedEntry, ID: event.Approval.ID, Status: string(event.Approval.Decision)}}
	case bus.AgentCreated:
		if event.Mailbox != r.view.Machine().Owner {
			return []bus.Entry{{Kind: bus.CreatedEntry, Text: event.Agent.Harness}}
		}
	case bus.AgentHandedOver:
		return []bus.Entry{{Kind: bus.HandedOverEntry, Text: event.Agent.Harness}}
	case bus.AgentReset:
		return []bus.Entry{{Kind: bus.ResetEntry}}
	case bus.AgentDeleted:
		return []bus.Entry{{Kind: bus.DeletedEntry}}
	case bus.SessionChanged:
		if event.Session.State == bus.SessionStopped {
			return []bus.Entry{{Kind: bus.StoppedEntry, Text: event.Session.Reason}}
		}
	}
	return nil
}

// approval gives a request's entry. The log does not keep what it asks, which a private file has while it waits.
func (s *selection) approval(request bus.Approval) bus.Entry {
	if request.Summary == "" {
		b, _ := s.view.Mailbox(request.Mailbox)
		for _, waiting := range s.view.ApprovalsOf(b) {
			if waiting.ID == request.ID {
				request = s.view.WholeApproval(waiting)
			}
		}
	}
	return bus.Entry{Kind: bus.ApprovalEntry, ID: request.ID, Status: string(request.Kind), Text: request.Summary}
}

// hasDeliveryEntries is false of an encoded event for which deliveryEntries would give none.
func hasDeliveryEntries(data []byte) bool {
	return bytes.Contains(data, []byte(`pause":{`)) || bytes.Contains(data, []byte(`stall":{`)) || bytes.Contains(data, []byte(`back":{`))
}

func deliveryEntries(fact *bus.DeliveryFact) (entries []bus.Entry) {
	if fact == nil {
		return nil
	}
	switch pause := fact.Pause; {
	case pause == nil:
	case pause.Kind == "":
		entries = append(entries, bus.Entry{Kind: bus.ResumedEntry})
	default:
		entries = append(entries, bus.Entry{Kind: bus.PausedEntry, Status: string(pause.Kind), Text: pause.Reason})
	}
	if stall := fact.Stall; stall != nil && !stall.Since.IsZero() {
		entries = append(entries, bus.Entry{Kind: bus.StalledEntry, Text: stall.LastTool})
	}
	// A failure has an entry already, from its receipt or its turn.
	if s := fact.Setback; s != nil && s.Kind != bus.FailedTurnProblem && s.Kind != bus.FailedProblem {
		entries = append(entries, bus.Entry{Kind: bus.ProblemEntry, ID: s.ID, Status: string(s.Kind), Text: s.Reason})
	}
	return entries
}
