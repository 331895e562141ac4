package main

import (
	"cmp"
	"math/rand/v2"
	"time"

	"supercode/bus"
	"supercode/bus/embedded"
)

// longLog writes a long log as the writer would have, but faster: mail between
// random agents, a third of it in reply to earlier mail, nearly all of it read a little later.
type longLog struct {
	*site
	log     *embedded.Log
	agents  []bus.Peer
	random  *rand.Rand
	unread  []bus.Message
	records []bus.Record
}

// lengthen stops the daemon, and appends to its log until that has so many events. It gives the id of an early message.
func (s *site) lengthen(events int, agents []bus.Peer) (early string) {
	check(s.StopDaemon())
	server := must(embedded.Start(embedded.Options{Home: s.State}))
	defer server.Close()
	h := longLog{site: s, log: server.Log(), agents: agents, random: rand.New(rand.NewPCG(1, 2))}
	var read bus.Message
	for int(h.log.Last())+len(h.records) < events {
		if h.store(read); early == "" {
			early = h.unread[0].ID
		}
		if len(h.unread) > 5*len(agents) {
			read, h.unread = h.unread[0], h.unread[1:]
			h.note(read, bus.Receipt{State: bus.Delivered, Door: bus.InboxDoor})
		}
	}
	h.flush()
	return early
}

func (h *longLog) store(read bus.Message) {
	from, to := h.agents[h.random.IntN(len(h.agents))], h.agents[h.random.IntN(len(h.agents))]
	m := bus.Message{
		ID: bus.NewMessageID(), Body: prose(bodySize), CreatedAt: time.Now().UTC(), State: bus.Stored,
		From: from.Address, FromName: from.Name, FromMailbox: from.Mailbox, To: to.Address, ToName: to.Name, ToMailbox: to.Mailbox,
	}
	m.Thread = m.ID
	if read.ID != "" && h.random.IntN(3) == 0 {
		m.From, m.FromName, m.FromMailbox = read.To, read.ToName, read.ToMailbox
		m.To, m.ToName, m.ToMailbox = read.From, read.FromName, read.FromMailbox
		m.Thread, m.InReplyTo, m.Answers, m.Hops = read.Thread, read.ID, true, read.Hops+1
	}
	h.add(bus.Event{Type: bus.MailStored, Mailbox: m.ToMailbox, Message: &m})
	if m.Answers {
		h.note(read, bus.Receipt{State: bus.Answered, Answer: m.ID})
	}
	h.unread = append(h.unread, m)
}

func (h *longLog) note(m bus.Message, receipt bus.Receipt) {
	receipt.ID, receipt.At = m.ID, time.Now().UTC()
	h.add(bus.Event{Type: bus.MailEvent(receipt.State), Mailbox: m.ToMailbox, Receipt: &receipt})
}

func (h *longLog) add(event bus.Event) {
	event.Format, event.At = bus.LogFormat, cmp.Or(event.At, time.Now()).UTC()
	if h.records = append(h.records, bus.Record{Topic: event.Topic(), Data: must(bus.Encode(event))}); len(h.records) == embedded.MaxAppendRecords {
		h.flush()
	}
}

func (h *longLog) flush() {
	check(h.log.Append(h.ctx, h.log.Last(), h.records))
	h.records = h.records[:0]
}
