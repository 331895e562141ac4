package model

import "supercode/bus"

// Token gives a word that occurs nowhere else, to look for in what the model was told: "word" and 8 hex digits.
func Token() string { return "word" + bus.RandomHex(4) }
