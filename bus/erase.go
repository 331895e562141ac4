package bus

// EraseText removes text from every file of the home. With Confirmed, the daemon starts afresh to
// do it, and so hangs up: the caller repeats the same request, and the next start has the reply.
var EraseText = Route[Erase, Erasure]{Subject: "ctl.erase", OwnerOnly: true}

// TextErased records an erasure, in Event.Erasure.
const TextErased EventType = "erasure.done"

// Erased stands in place of erased text.
const Erased = "[erased]"

// Erase names messages whose text is to go, or a string that is to go wherever it stands.
type Erase struct {
	IDs  []string `json:"ids,omitempty"`
	Text string   `json:"text,omitempty"`
	// Confirmed is false to learn what would be erased.
	Confirmed bool `json:"confirmed,omitempty"`
	// Request tells a repeat of this request from another. A confirmed one needs it.
	Request string `json:"request,omitempty"`
}

// Erasure is what was erased, or would be. It never holds the text.
type Erasure struct {
	Request string `json:"request,omitempty"`
	Done    bool   `json:"done"`
	// IDs are the messages whose text changes.
	IDs []string `json:"ids"`
	// Events and Outputs count the records of the log and of the turns' output that change.
	Events  int `json:"events"`
	Outputs int `json:"outputs"`
	// Files are the other files that change, within the home.
	Files []string `json:"files"`
	// Remains says where the text may still be, out of reach.
	Remains []string `json:"remains"`
}
