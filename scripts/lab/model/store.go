package model

import "slices"

// store keeps the record small. Each request repeats its whole conversation, so
// a plain record would grow with the square of the number of turns.
type store struct {
	texts map[string]string
	// recent holds the latest conversations, newest first, with room to grow in place.
	recent []Items
}

const recentConversations = 64

// share makes the request use the memory of earlier ones where they are equal.
func (s *store) share(request *Request) {
	request.System = s.text(request.System)
	var items Items
	for i, earlier := range s.recent {
		if len(earlier) <= len(request.Items) && slices.Equal(earlier, request.Items[:len(earlier)]) {
			items, s.recent = earlier, slices.Delete(s.recent, i, i+1)
			break
		}
	}
	for _, item := range request.Items[len(items):] {
		item.Text = s.text(item.Text)
		items = append(items, item)
	}
	s.recent = slices.Insert(s.recent[:min(len(s.recent), recentConversations-1)], 0, items)
	request.Items = slices.Clip(items)
}

func (s *store) text(text string) string {
	if known, ok := s.texts[text]; ok {
		return known
	}
	if s.texts == nil {
		s.texts = map[string]string{}
	}
	s.texts[text] = text
	return text
}
