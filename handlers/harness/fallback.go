package harness

import "supercode/bus"

// CheckFallback gives a fallback as it is stored, or says what is wrong with it. find resolves a harness's name.
func CheckFallback(fallback bus.Fallback, find func(string) (Harness, error)) (bus.Fallback, error) {
	if fallback == "" || fallback == bus.NoFallback {
		return fallback, nil
	}
	name, model := fallback.Split()
	h, err := find(name)
	switch {
	case err != nil:
		return "", bus.Errorf(bus.Invalid, "a fallback is HARNESS, HARNESS:MODEL or %s: %v", bus.NoFallback, err)
	case h.Info().Program == "":
		return "", bus.Errorf(bus.Invalid, "%s cannot be a fallback, since it needs a command of its own", h.Info().Name)
	case model == "":
		return bus.Fallback(h.Info().Name), nil
	}
	return bus.Fallback(h.Info().Name + ":" + model), bus.CheckLine("fallback's model", model, bus.MaxSubject)
}
