package bus

// The limits of one send to several.
const (
	MaxRecipients   = 256
	MaxSeveralBytes = 32 << 20 // of the bodies, over all
)

// All gives the progress of each message of a send, whether that had one recipient or several.
func (p Progress) All() []Progress {
	if len(p.Each) == 0 {
		return []Progress{p}
	}
	return p.Each
}

// Together gives the reply to a send to several: the first message's progress, which is Reached only if all are.
func Together(each []Progress) Progress {
	all := each[0]
	for _, p := range each {
		all.Reached = all.Reached && p.Reached
	}
	all.Each = each
	return all
}
