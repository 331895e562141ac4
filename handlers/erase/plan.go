package erase

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/projections"
)

// planDir has the plan to itself, so that removing it also takes what a crash left of a write.
const planDir = "erasing"

// plan is an erasure that is yet to be finished.
type plan struct {
	Owner    string    `json:"owner"` // the mailbox
	Text     string    `json:"text,omitempty"`
	Messages []message `json:"messages,omitempty"`
	// Found is the survey, which a repeat after a crash could not make again.
	Found bus.Erasure `json:"found"`
}

// message is one whose text is to go.
type message struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Body    string    `json:"body"`
	Sender  string    `json:"sender"` // the mailbox
	At      time.Time `json:"at"`
}

func newPlan(v *projections.View, request bus.Erase) (plan, error) {
	p := plan{Owner: v.Machine().Owner, Text: request.Text, Found: bus.Erasure{Request: request.Request}}
	for _, id := range request.IDs {
		m, found := v.Mail(id) // a person's input has an id of another form
		if !found {
			var err error
			if m, err = v.FindMail(id); err != nil {
				return p, err
			}
		}
		p.Messages = append(p.Messages, message{ID: m.ID, Subject: m.Subject, Body: v.Whole(m).Body, Sender: m.FromMailbox, At: m.CreatedAt})
	}
	return p, nil
}

func planPath(dir home.Dir) string { return dir.Path(planDir, "plan.json") }

func readPlan(dir home.Dir) (p plan, _ error) {
	err := home.ReadJSON(planPath(dir), &p)
	return p, err
}

func (p plan) save(dir home.Dir) error {
	if err := os.MkdirAll(filepath.Dir(planPath(dir)), 0o700); err != nil {
		return err
	}
	if err := errors.Join(home.WriteJSON(planPath(dir), p), home.Sync(string(dir))); err != nil {
		return errors.Join(err, removeDurably(dir, dir.Path(planDir)))
	}
	return nil
}

// removeDurably removes a directory at the top of the home.
func removeDurably(dir home.Dir, path string) error {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return errors.Join(os.RemoveAll(path), home.Sync(string(dir)))
}
