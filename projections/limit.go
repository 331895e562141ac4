package projections

// limitedPrefix has the hosted agents that are at a usage limit.
const limitedPrefix key = "#limited"

// AtLimit gives the hosted agents that are paused at a usage limit.
func (v *View) AtLimit() []Mailbox { return v.mailboxesUnder(limitedPrefix) }
