package bus

import "time"

// ReadUsage gives what agents have used, by day and then by name. A session gets only its own and its workers'.
var ReadUsage = Route[UsageQuery, []Usage]{Subject: "query.usage"}

// Grouping says which turns share a row of usage.
type Grouping string

// The groupings.
const (
	ByAgent Grouping = "agent"
	ByTeam  Grouping = "team" // an agent with all the workers under it
	ByDay   Grouping = "day"
)

// UsageQuery selects turns, by when they ended.
type UsageQuery struct {
	// Name keeps one agent, or with ByTeam it and its workers. It may be a deleted agent's.
	Name  string    `json:"name,omitempty"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"` // the first time that is left out
	// By is ByAgent unless it is set. ByDay can go with either of the others.
	By []Grouping `json:"by,omitempty"`
	// Zone, such as Europe/Paris, says when days begin. Without one that is known, Offset does, in seconds east of UTC.
	Zone   string `json:"zone,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// Usage is a row of `supercode usage`.
type Usage struct {
	// Agent is the head of the team under ByTeam. Under ByDay alone it is the query's, or empty.
	Agent   string `json:"agent"`
	Mailbox string `json:"mailbox,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	Day     string `json:"day,omitempty"` // such as 2027-01-04
	Spending
}

// Spending is what some turns have used.
type Spending struct {
	Turns  int64  `json:"turns"`
	Tokens Tokens `json:"tokens"`
	// Cost is the sum of what harnesses have reported, in millionths of a US dollar. Unpriced counts the tokens of the turns that had none.
	Cost     int64 `json:"cost_micros,omitempty"`
	Unpriced int64 `json:"unpriced_tokens,omitempty"`
}

// Plus gives the sum.
func (s Spending) Plus(other Spending) Spending { return s.add(other, 1) }

// Minus gives the difference.
func (s Spending) Minus(other Spending) Spending { return s.add(other, -1) }

func (s Spending) add(other Spending, times int64) Spending {
	s.Turns += times * other.Turns
	s.Tokens.Input += times * other.Tokens.Input
	s.Tokens.Output += times * other.Tokens.Output
	s.Cost += times * other.Cost
	s.Unpriced += times * other.Unpriced
	return s
}
