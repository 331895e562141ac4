package main

import (
	"fmt"
	"strings"
	"time"
)

// sendToSeveral sets one send to many mailboxes beside a send to one.
func (s *site) sendToSeveral(body string) {
	const recipients = 200
	names := make([]string, recipients)
	for i := range names {
		names[i] = fmt.Sprint("member-", i)
	}
	s.create(names...)
	many := s.cli(sendArgs(strings.Join(names, ","), body)...)
	// The daemon still works on the first after its sender has gone, which must not count against the second.
	rested := func(t trial) trial { return func() time.Duration { s.pause(settling); return t() } }
	m := s.medians(rounds{40, 8 * time.Second}, rested(many), rested(s.cli(sendArgs("worker", body)...)))
	s.report(row{fmt.Sprintf("`message send` to %d recipients", recipients), m[0], "to one", m[1], atMost(10)})
}
