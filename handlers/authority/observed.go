package authority

import (
	"slices"

	"supercode/projections"
)

// ResolveObserved gives the mailboxes that have or had a name, if the principal may Observe them. No name gives nil.
func ResolveObserved(v *projections.View, who Principal, typed string) ([]string, error) {
	if typed == "" {
		return nil, nil
	}
	named, err := v.ResolvePast(typed)
	named = slices.DeleteFunc(named, func(id string) bool {
		b, _ := v.Mailbox(id)
		err = May(v, who, Observe, Target{Mailbox: b})
		return err != nil
	})
	if len(named) == 0 {
		return nil, err
	}
	return named, nil
}
