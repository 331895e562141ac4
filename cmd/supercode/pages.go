package main

import (
	"fmt"
	"strings"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

// printPages prints page and those that follow it, as one JSON array or as text, holding one page at a time.
func (a *app) printPages(page bus.Page, next func(after uint64) (bus.Page, error)) (err error) {
	var out strings.Builder
	separator, between, end := "", "\n", ""
	if a.json {
		out.WriteString("[")
		between, end = ",", "]\n"
	}
	for {
		for _, m := range page.Messages {
			text := ""
			if !a.json {
				text = formatMessage(m)
			} else if text, err = encode(m); err != nil {
				return err
			}
			out.WriteString(separator + text)
			separator = between
		}
		if page.Next == 0 {
			return write(out.String() + end)
		}
		if err := write(out.String()); err != nil {
			return err
		}
		out.Reset()
		if page, err = next(page.Next); err != nil {
			return err
		}
	}
}

func formatMessage(m bus.Message) string {
	about := []string{m.ID, m.FromName + " → " + m.ToName, plain.Age(m.CreatedAt) + " ago"}
	if m.InReplyTo != "" {
		about = append(about, "re "+m.InReplyTo)
	}
	switch {
	case m.State == bus.Held || m.State == bus.MailFailed:
		about = append(about, string(m.State))
	case m.Ask && m.State != bus.Answered:
		about = append(about, "awaits an answer")
	}
	if m.Subject != "" {
		about = append(about, fmt.Sprintf("%q", m.Subject))
	}
	return "── " + strings.Join(about, "  ") + "\n" + endLine(m.Body)
}
