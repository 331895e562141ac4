package home

// Traits are what a process hands down to its children, beside its variables.
type Traits struct {
	Umask int `json:"umask"`
	Nice  int `json:"nice"`
	// Limits are the resource limits, by name. One that is left out is inherited.
	Limits map[string]Limit `json:"limits"`
}

// Limit is a resource limit.
type Limit struct {
	Soft uint64 `json:"soft"`
	Hard uint64 `json:"hard"`
}
