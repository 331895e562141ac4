package projections

// Query runs ask against one consistent state of the store. The View must not outlive it.
func Query[T any](s *Store, ask func(*View) (T, error)) (T, error) {
	view := &View{store: s, reader: s.db.NewSnapshot()}
	defer view.reader.Close()
	answer, err := ask(view)
	if view.err != nil {
		return answer, view.err
	}
	return answer, err
}

// Look is Query for a question that only a failed read can fail.
func Look[T any](s *Store, ask func(*View) T) (T, error) {
	return Query(s, func(v *View) (T, error) { return ask(v), nil })
}

// Mailbox is View.Mailbox as a query of its own. It gives the zero Mailbox for an unknown id.
func (s *Store) Mailbox(id string) (Mailbox, error) {
	return Look(s, func(v *View) Mailbox {
		b, _ := v.Mailbox(id)
		return b
	})
}
