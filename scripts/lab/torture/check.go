//go:build linux

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/scripts/lab/model"
)

// letter is a message whose send was acknowledged. A sender has one send under way at a time.
type letter struct {
	token    string // in its body, and in no other
	from, to string
	id       string
	ask      bool
	// report is what the daemon said of it once the round was at rest, and settlers the mail that answers or fails it.
	report   bus.Report
	settlers []bus.Message
}

// reading is one run of `message inbox`.
type reading struct {
	mailbox string
	printed string
	// finished is true after exit status 0, which says that the mail was marked as read.
	finished bool
}

// evidence is all that one round left behind.
type evidence struct {
	letters  []*letter // each sender's in the order of their acknowledgements
	readings []reading // each mailbox's in order
	requests []model.Request
	// survivors are the processes that outlived their runtime or their daemon.
	survivors []string
	// kills has the time and the name of each blow, to read beside a fault.
	kills []string
}

type faultKind string

const (
	// lost: the daemon does not know it, or no request to the model held it and no reader printed it.
	lost faultKind = "lost"
	// forgotten: a request held it, and the round's last conversation does not.
	forgotten faultKind = "forgotten"
	// doubled: one request or one reading holds it twice, or a reader printed it after a finished reading had.
	doubled faultKind = "doubled"
	// disordered: a request holds it before its sender's earlier mail, or it first arrived before that did.
	disordered faultKind = "out of order"
	// strayed: it reached another recipient.
	strayed faultKind = "strayed"
	// unsettled: an ask has no answer or failure, or several, or an answer from a model that had not read it.
	unsettled faultKind = "not settled once"
	// misreported: it arrived, and the daemon does not say so.
	misreported faultKind = "misreported"
	leftOver    faultKind = "left over"
)

type fault struct {
	kind    faultKind
	subject string // a token or a process
	detail  string
}

var (
	tokenPattern  = regexp.MustCompile(`tok\d+x`)
	answerPattern = regexp.MustCompile(`answer-(\d+)\.`)
)

func tokenOf(n int64) string { return fmt.Sprintf("tok%dx", n) }

// answerTo is what the model says, by which an answer is traced to its request.
func answerTo(r model.Request) string { return fmt.Sprintf("answer-%d.", r.Seq) }

// verdict is what the evidence shows.
type verdict struct {
	faults []fault
	// reprinted counts mail that was printed again because its reader had not finished.
	reprinted int
	// repeated counts mail that the last conversations hold as a repeat.
	repeated int
}

type checker struct {
	verdict
	letters map[string]*letter
	place   map[*letter]int
	// arrivals has each letter where it was first seen.
	arrivals []*letter
	arrived  map[*letter]bool
	// conversations has the letters of each request, by its Seq.
	conversations map[int][]*letter
}

func check(e evidence) verdict {
	c := checker{letters: map[string]*letter{}, place: map[*letter]int{}, arrived: map[*letter]bool{}, conversations: map[int][]*letter{}}
	for i, l := range e.letters {
		c.letters[l.token], c.place[l] = l, i
	}
	c.checkRequests(e.requests)
	c.checkReadings(e.readings)
	c.checkOrder(c.arrivals, "it first arrived")
	for _, l := range e.letters {
		c.checkFate(l)
	}
	for _, process := range e.survivors {
		c.blame(leftOver, process, "it still runs")
	}
	return c.verdict
}

// blame notes a fault once, though every later request repeats it.
func (c *checker) blame(kind faultKind, subject, format string, args ...any) {
	if !slices.ContainsFunc(c.faults, func(f fault) bool { return f.kind == kind && f.subject == subject }) {
		c.faults = append(c.faults, fault{kind, subject, fmt.Sprintf(format, args...)})
	}
}

// find gives the letters in text. One of another round shows that an old conversation or old mail came back.
func (c *checker) find(text, where string) (found []*letter) {
	for _, token := range tokenPattern.FindAllString(text, -1) {
		if l := c.letters[token]; l != nil {
			found = append(found, l)
		} else {
			c.blame(doubled, token, "%s holds it, though it is not of this round", where)
		}
	}
	return found
}

func (c *checker) checkRequests(requests []model.Request) {
	last, repeats := map[string][]*letter{}, map[string]int{}
	for _, r := range requests {
		if r.Side {
			continue
		}
		where := fmt.Sprint("request ", r.Seq)
		var held []*letter
		repeated := 0
		for _, item := range r.Items {
			if item.Role != model.Assistant && item.Role != model.ToolCall {
				held = append(held, c.find(item.Text, where)...)
				if again, _, marked := strings.Cut(item.Text, "The mail above is a repeat"); marked {
					repeated += len(tokenPattern.FindAllString(again, -1))
				}
			}
		}
		if len(held) > 0 {
			c.checkSight(held, held[0].to, where)
			c.conversations[r.Seq], last[held[0].to], repeats[held[0].to] = held, held, repeated
		}
	}
	for _, count := range repeats {
		c.repeated += count
	}
	for _, l := range c.arrivals {
		if !slices.Contains(last[l.to], l) {
			c.blame(forgotten, l.token, "the last conversation of %s lacks it", l.to)
		}
	}
}

func (c *checker) checkReadings(readings []reading) {
	read := map[*letter]bool{}
	for i, r := range readings {
		where := fmt.Sprint("reading ", i)
		printed := c.find(r.printed, where)
		for _, l := range printed {
			if read[l] {
				c.blame(doubled, l.token, "%s printed it after an earlier one had finished", where)
			} else if c.arrived[l] {
				c.reprinted++
			}
			read[l] = read[l] || r.finished
		}
		c.checkSight(printed, r.mailbox, where)
	}
}

// checkSight checks what a recipient saw at one time.
func (c *checker) checkSight(letters []*letter, recipient, where string) {
	seen := map[*letter]bool{}
	var once []*letter
	for _, l := range letters {
		if seen[l] {
			c.blame(doubled, l.token, "%s holds it twice", where)
			continue
		}
		if l.to != recipient {
			c.blame(strayed, l.token, "it is for %s, and %s is of %s", l.to, where, recipient)
		}
		if !c.arrived[l] {
			c.arrivals = append(c.arrivals, l)
		}
		seen[l], c.arrived[l], once = true, true, append(once, l)
	}
	c.checkOrder(once, "in "+where+" it is")
}

func (c *checker) checkOrder(letters []*letter, where string) {
	latest := map[[2]string]*letter{}
	for _, l := range letters {
		pair := [2]string{l.from, l.to}
		if later := latest[pair]; later != nil && c.place[later] > c.place[l] {
			c.blame(disordered, l.token, "%s after %s, which %s sent later", where, later.token, l.from)
		} else {
			latest[pair] = l
		}
	}
}

func (c *checker) checkFate(l *letter) {
	state := l.report.State
	switch {
	case l.report.ID != l.id || tokenPattern.FindString(l.report.Body) != l.token:
		c.blame(lost, l.token, "the daemon does not know it as %s", l.id)
	case !c.arrived[l]:
		c.blame(lost, l.token, "%s never saw it, and it is %s", l.to, state)
	case !l.ask && state != bus.Delivered:
		c.blame(misreported, l.token, "%s saw it, but it is %s", l.to, state)
	case !l.ask:
	case len(l.settlers) != 1 || state != bus.Answered && state != bus.MailFailed:
		c.blame(unsettled, l.token, "it is %s, with %d answers or failures", state, len(l.settlers))
	case (state == bus.MailFailed) != (l.settlers[0].Kind == bus.Notice):
		c.blame(unsettled, l.token, "it is %s, but its asker got %q", state, l.settlers[0].Body)
	case state == bus.Answered && !slices.Contains(c.conversations[requestOf(l.settlers[0].Body)], l):
		c.blame(unsettled, l.token, "its answer %q is to a request that did not hold it", l.settlers[0].Body)
	}
}

// requestOf gives the last request that an answer names, or -1.
func requestOf(answer string) int {
	seq := -1
	for _, match := range answerPattern.FindAllStringSubmatch(answer, -1) {
		seq, _ = strconv.Atoi(match[1])
	}
	return seq
}
