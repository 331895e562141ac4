package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
)

// Loan is mail on its way to a reader. The daemon gives it to nobody else for
// as long as the loan's subscriptions last, and counts it as read only after Settle.
type Loan struct {
	line Line
	as   string
	ids  []string

	subjects []string
	conn     *nats.Conn
	subs     []*nats.Subscription // on conn, of the first subjects
}

// NewLoan gives an empty loan to the caller, or to the plain mailbox as.
func (l Line) NewLoan(as string) *Loan { return &Loan{line: l, as: as} }

// Add names a message that Settle will acknowledge.
func (n *Loan) Add(id string) { n.ids = append(n.ids, id) }

func (n *Loan) hold(subject string) { n.subjects = append(n.subjects, subject) }

// renew subscribes on c to whatever is not yet held there. A nil loan holds nothing.
func (n *Loan) renew(c *Client) error {
	if n == nil {
		return nil
	}
	if n.conn != c.conn {
		n.conn, n.subs = c.conn, nil
	}
	for _, subject := range n.subjects[len(n.subs):] {
		sub, err := c.conn.Subscribe(subject, func(*nats.Msg) {})
		if err != nil {
			return err
		}
		n.subs = append(n.subs, sub)
	}
	return nil
}

// Settle says that the reader has everything that was lent so far.
func (n *Loan) Settle(ctx context.Context) error {
	const batch = 400
	for ids := range slices.Chunk(n.ids, batch) {
		err := n.line.resume(ctx, time.Now().Add(bus.FirstAttemptWait), func(ctx context.Context, c *Client) error {
			_, err := Call(ctx, c, bus.AckMessages, bus.Selection{IDs: ids, As: n.as})
			return err
		})
		if err != nil {
			return fmt.Errorf("the mail could not be marked as read, so it may be shown again: %w", err)
		}
	}
	n.ids = nil
	return nil
}

// Close gives back whatever was not settled.
func (n *Loan) Close() {
	for _, sub := range n.subs {
		_ = sub.Unsubscribe() // it fails only on a closed connection, which holds nothing
	}
	n.subs = nil
}

// Read gives a page of the inbox. Unless it is a peek, the unread messages join the loan.
func (n *Loan) Read(ctx context.Context, read bus.Read, peek bool, deadline time.Time) (page bus.Page, err error) {
	read.As = n.as
	if !peek {
		if len(n.subjects) == 0 {
			n.hold(nats.InboxPrefix + "reader." + bus.RandomHex(12))
		}
		read.Reader = n.subjects[0]
	}
	if !read.Wait {
		deadline = time.Now().Add(bus.FirstAttemptWait)
	}
	err = n.line.Repeat(ctx, deadline, func(ctx context.Context, c *Client) error {
		if err := n.renew(c); err != nil {
			return err
		}
		read.Timeout = Left(deadline)
		page, err = Call(ctx, c, bus.ReadInbox, read)
		return err
	})
	for _, m := range page.Messages {
		if !peek && m.State.Unread() {
			n.Add(m.ID)
		}
	}
	return page, err
}
