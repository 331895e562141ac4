package plain

import "fmt"

// Dollars gives millionths of a US dollar to the cent, or below one to a hundredth of it, or "" for none.
func Dollars(micros int64) string {
	switch {
	case micros == 0:
		return ""
	case micros < 100:
		return "<$0.0001"
	case micros < 10_000:
		return fmt.Sprintf("$%.4f", float64(micros)/1e6)
	}
	return fmt.Sprintf("$%.2f", float64(micros)/1e6)
}
